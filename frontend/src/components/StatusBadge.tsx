import { hasEnded, type RunSummary } from "../api/types";
import { formatKey } from "../format";

function labelOf(run: RunSummary): string {
  if (run.cancel_requested && !hasEnded(run)) return "cancelling";
  if (run.status !== "running") return run.status;
  return run.pause_requested ? "pausing" : run.phase || run.status;
}

export function StatusBadge({ run }: { run: RunSummary }) {
  return (
    <span className="badge" data-status={run.status}>
      {formatKey(labelOf(run))}
    </span>
  );
}
