import { pairs, sum } from "d3-array";
import type { CSSProperties } from "react";

import type { Report } from "../../api/types";
import { formatCount, formatDuration, formatNumber, formatShare } from "../../format";
import { seriesToken } from "../../theme";
import { Figure } from "../Figure";

export const PHASES = {
  "time/collect_share": "Collecting",
  "time/learn_share": "Learning",
  "time/evaluate_share": "Evaluating",
  "time/checkpoint_share": "Checkpoints",
};

const START = { seconds: 0, iteration: 0, metrics: {} as Report["metrics"] };

function formatShort(seconds: number): string {
  const [scale, unit] = seconds >= 1 || !seconds ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${formatNumber(Number((seconds * scale).toPrecision(3)))} ${unit}`;
}

/** Where the time of a mean iteration went in these reports, which follow each other. */
export function TimeSplit({ reports }: { reports: Report[] }) {
  const steps = pairs(reports[0]?.seq === 1 ? [START, ...reports] : reports);
  const iterations = sum(steps, ([before, after]) => after.iteration - before.iteration);
  const phases = Object.entries(PHASES).map(([metric, label], index) => ({
    label,
    seconds: sum(steps, ([before, after]) => (after.seconds - before.seconds) * (after.metrics[metric] ?? 0)),
    colour: { "--phase": `var(${seriesToken(index)})` } as CSSProperties,
  }));
  const total = sum(phases, ({ seconds }) => seconds);
  if (!iterations || !total) return null;
  return (
    <section className="card time-split" aria-label="Where an iteration's time goes">
      <header className="card-header">
        <h2>An iteration takes {formatShort(total / iterations)}</h2>
        <p>
          The mean of the last {formatCount(iterations)}, over {formatDuration(total)}
        </p>
      </header>
      <div className="phases">
        {phases.map(
          ({ label, seconds, colour }) =>
            seconds > 0 && <i key={label} style={{ ...colour, flexGrow: seconds / total }} />,
        )}
      </div>
      <dl>
        {phases.map(({ label, seconds, colour }) => (
          <Figure
            key={label}
            label={label}
            value={formatShare(seconds / total)}
            note={formatShort(seconds / iterations)}
            style={colour}
          />
        ))}
      </dl>
    </section>
  );
}
