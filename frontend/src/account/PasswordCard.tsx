import { type FormEvent, useState } from "react";

import { problemsOf } from "../api/client";
import type { Account } from "../api/types";
import { Button } from "../components/Button";
import { Field } from "../components/Field";
import { toast } from "../components/toast";
import { useSetPassword } from "./queries";

const BLANK = { current_password: "", new_password: "", again: "" };

export function PasswordCard({ account }: { account: Account }) {
  const save = useSetPassword();
  const [typed, setTyped] = useState(BLANK);
  const [differ, setDiffer] = useState(false);
  const problems = differ ? [{ path: "again", message: "The two differ." }] : save.error ? problemsOf(save.error) : [];

  function send(event: FormEvent) {
    event.preventDefault();
    const { again, ...passwords } = typed;
    setDiffer(again !== passwords.new_password);
    if (again !== passwords.new_password) return;
    save.mutate(passwords, {
      onSuccess() {
        setTyped(BLANK);
        toast("The password is saved. Other browsers are signed out.");
      },
    });
  }

  const field = (name: keyof typeof BLANK, label: string, autoComplete: string) => (
    <Field
      label={label}
      problems={problems.filter(({ path }) => (path || "new_password") === name).map(({ message }) => message)}
    >
      {(control) => (
        <input
          {...control}
          required
          type="password"
          autoComplete={autoComplete}
          value={typed[name]}
          onChange={(event) => setTyped({ ...typed, [name]: event.target.value })}
        />
      )}
    </Field>
  );

  return (
    <section className="card" aria-label="Password">
      <header className="card-header">
        <div>
          <h2>Password</h2>
          {!account.has_password && <p>This account has none yet, so it can sign in only with a link.</p>}
        </div>
      </header>
      <form className="stack" onSubmit={send}>
        <input hidden readOnly autoComplete="username" value={account.username} />
        {account.has_password && field("current_password", "Current password", "current-password")}
        {field("new_password", "New password", "new-password")}
        {field("again", "The same again", "new-password")}
        <div>
          <Button type="submit" disabled={save.isPending}>
            Save the password
          </Button>
        </div>
      </form>
    </section>
  );
}
