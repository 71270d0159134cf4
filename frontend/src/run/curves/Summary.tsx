import type { Run } from "../../api/types";
import { Meter } from "../../components/Meter";
import { formatCount, formatDuration, formatNumber } from "../../format";
import { progress, secondsLeft, stepsPerSecond } from "../../progress";
import { termsOf } from "../../terms";
import { Figure } from "../Figure";

export function Summary({ run }: { run: Run }) {
  const { stop } = run;
  const terms = termsOf(run);
  const left = secondsLeft(run);
  const of = (limit: number | null, format: (limit: number) => string = formatNumber) =>
    limit === null ? undefined : `of ${format(limit)}`;
  return (
    <section className="card run-summary" aria-label="Summary">
      <dl>
        <Figure
          label={terms.score}
          value={formatNumber(run.metrics[terms.metric])}
          note={stop.episode_return === null ? undefined : `target ${formatNumber(stop.episode_return)}`}
        />
        <Figure label={terms.steps} value={formatCount(run.env_steps)} note={of(stop.env_steps)} />
        <Figure label="Iterations" value={formatCount(run.iterations)} note={of(stop.iterations)} />
        <Figure label="Updates" value={formatCount(run.updates)} />
        <Figure label="Speed" value={formatNumber(stepsPerSecond(run))} note={`${terms.step}s/s`} />
        <Figure
          label="Training time"
          value={formatDuration(run.train_seconds)}
          note={
            left === null
              ? of(stop.seconds, formatDuration)
              : `${stop.episode_return === null ? "" : "≤ "}${formatDuration(left)} left`
          }
        />
      </dl>
      <Meter label="Progress" share={progress(run)} status={run.status} />
    </section>
  );
}
