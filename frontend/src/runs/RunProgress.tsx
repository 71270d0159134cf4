import type { RunSummary } from "../api/types";
import { Meter } from "../components/Meter";
import { formatDuration, formatNumber } from "../format";
import { progress, secondsLeft } from "../progress";
import { termsOf } from "../terms";

export function RunProgress({ run }: { run: RunSummary }) {
  if (run.reason && run.env_steps === 0) {
    return (
      <small className="reason" title={run.reason}>
        {run.reason.trim().split("\n").at(-1)}
      </small>
    );
  }
  const left = secondsLeft(run);
  const mayEndSooner = run.stop.episode_return !== null;
  return (
    <div className="progress">
      <small className="number">
        {formatNumber(run.env_steps)} {termsOf(run).step}s
      </small>
      <small className="number">
        {left === null ? formatDuration(run.train_seconds) : `${mayEndSooner ? "≤ " : ""}${formatDuration(left)} left`}
      </small>
      <Meter label="Progress" share={progress(run)} status={run.status} />
    </div>
  );
}
