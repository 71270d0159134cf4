import { hasEnded, type RunSummary } from "../api/types";
import { formatKey } from "../format";

export function StatusBadge({ run }: { run: RunSummary }) {
  const label = run.cancel_requested && !hasEnded(run) ? "cancelling" : run.phase || run.status;
  return (
    <span className="badge" data-status={run.status}>
      {formatKey(label)}
    </span>
  );
}
