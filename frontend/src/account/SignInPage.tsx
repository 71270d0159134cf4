import { type FormEvent, useState } from "react";

import { Button } from "../components/Button";
import { Copyable } from "../components/Copyable";
import { Field } from "../components/Field";
import { useUrlState } from "../useUrlState";
import { useSignIn } from "./queries";

export function SignInPage() {
  const [link, setLink] = useUrlState("link", "");
  const [username, setUsername] = useState("");
  const [password, setPassword] = useState("");
  const signIn = useSignIn();

  function send(event: FormEvent) {
    event.preventDefault();
    setLink("");
    signIn.mutate({ username, password });
  }

  return (
    <form className="card stack sign-in" onSubmit={send}>
      <title>Sign in · Paceline</title>
      <h1>Sign in</h1>
      {link === "spent" && <p className="banner warning">That link was used, or has expired.</p>}
      <Field label="Username">
        {(control) => (
          <input
            {...control}
            required
            autoComplete="username"
            autoCapitalize="none"
            value={username}
            onChange={(event) => setUsername(event.target.value)}
          />
        )}
      </Field>
      <Field label="Password">
        {(control) => (
          <input
            {...control}
            required
            type="password"
            autoComplete="current-password"
            value={password}
            onChange={(event) => setPassword(event.target.value)}
          />
        )}
      </Field>
      {signIn.error && (
        <p className="problem" role="alert">
          {signIn.error.message}
        </p>
      )}
      <Button type="submit" variant="primary" disabled={signIn.isPending}>
        Sign in
      </Button>
      <footer>
        No password yet? Run this on the server, and open the link that it prints.
        <Copyable text="paceline token --link" />
      </footer>
    </form>
  );
}
