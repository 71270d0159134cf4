import { useState } from "react";

import { useCancel } from "../api/queries";
import { hasEnded, type Run } from "../api/types";
import { StatusBadge } from "../components/StatusBadge";
import { formatAlgorithm } from "../format";

export function RunHeader({ run }: { run: Run }) {
  const facts = [`Run ${run.id}`, formatAlgorithm(run.algorithm), run.subject, `seed ${run.seed}`];
  return (
    <header className="page-header">
      <div>
        <div className="title">
          <h1>{run.name}</h1>
          <span role="status">
            <StatusBadge run={run} />
          </span>
        </div>
        <p>{facts.join(" · ")}</p>
      </div>
      {!hasEnded(run) && !run.cancel_requested && <CancelButton id={run.id} />}
    </header>
  );
}

function CancelButton({ id }: { id: number }) {
  const cancel = useCancel(id);
  const [asking, setAsking] = useState(false);
  return (
    <div className="actions">
      {cancel.error && (
        <span className="problem" role="alert">
          {cancel.error.message}
        </span>
      )}
      {asking && (
        <button className="button danger" disabled={cancel.isPending} onClick={() => cancel.mutate()}>
          Yes, cancel it
        </button>
      )}
      <button className="button" onClick={() => setAsking(!asking)}>
        {asking ? "Keep it" : "Cancel run"}
      </button>
    </div>
  );
}
