import { Plus } from "lucide-react";
import { type FormEvent, useState } from "react";

import { Button } from "../components/Button";
import { Copyable } from "../components/Copyable";
import { toast } from "../components/toast";
import { useIssueToken } from "./queries";
import { TokenTable } from "./TokenTable";

export function TokensCard() {
  const issue = useIssueToken();
  const [name, setName] = useState("");

  function send(event: FormEvent) {
    event.preventDefault();
    issue.mutate(name, { onSuccess: () => setName(""), onError: (error) => toast(error) });
  }

  return (
    <section className="card" aria-label="API tokens">
      <header className="card-header">
        <div>
          <h2>API tokens</h2>
          <p>
            A token can do all that you can. Give it to the command line as <code>PACELINE_TOKEN</code>.
          </p>
        </div>
      </header>
      <form className="actions" onSubmit={send}>
        <input
          className="input"
          required
          aria-label="Token name"
          placeholder="Name, such as laptop"
          value={name}
          onChange={(event) => setName(event.target.value)}
        />
        <Button type="submit" icon={Plus} disabled={issue.isPending}>
          New token
        </Button>
      </form>
      {issue.data && (
        <div className="banner success" role="status">
          <strong>Copy it now.</strong> It will not be shown again.
          <Copyable text={issue.data.token} />
        </div>
      )}
      <TokenTable onRevoked={(id) => id === issue.data?.id && issue.reset()} />
    </section>
  );
}
