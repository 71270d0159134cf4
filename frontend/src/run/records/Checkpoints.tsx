import { GitFork } from "lucide-react";
import { useState } from "react";

import { ForkDialog } from "../../actions/ForkDialog";
import { useAccount } from "../../api/queries";
import { type Checkpoint, maySubmit, type Run } from "../../api/types";
import { Button } from "../../components/Button";
import { formatBytes, formatCount } from "../../format";
import { termsOf } from "../../terms";

export function Checkpoints({ run, checkpoints }: { run: Run; checkpoints: Checkpoint[] }) {
  const [forking, setForking] = useState<string>();
  const allowed = maySubmit(useAccount().data);
  return (
    <section className="card" aria-label="Checkpoints">
      <header className="card-header">
        <h2>Checkpoints</h2>
        {checkpoints.length === 0 && <p>There is none yet.</p>}
      </header>
      {checkpoints.length > 0 && (
        <table className="table">
          <thead>
            <tr>
              <th scope="col">Name</th>
              <th scope="col" className="number">
                {termsOf(run).steps}
              </th>
              <th scope="col" className="number wide-only">
                Size
              </th>
              <th scope="col">
                <span className="visually-hidden">Actions</span>
              </th>
            </tr>
          </thead>
          <tbody>
            {checkpoints
              .toSorted((one, other) => other.env_steps - one.env_steps)
              .map(({ name, env_steps, bytes }) => (
                <tr key={name}>
                  <th scope="row">
                    <code>{name}</code>
                  </th>
                  <td className="number">{formatCount(env_steps)}</td>
                  <td className="number wide-only">{formatBytes(bytes)}</td>
                  <td className="number">
                    {allowed && (
                      <Button small icon={GitFork} onClick={() => setForking(name)}>
                        Fork here
                      </Button>
                    )}
                  </td>
                </tr>
              ))}
          </tbody>
        </table>
      )}
      {forking && <ForkDialog run={run} checkpoint={forking} onClose={() => setForking(undefined)} />}
    </section>
  );
}
