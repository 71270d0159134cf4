import { hasEnded } from "../api/types";
import { isLanguage, termsOf } from "../terms";
import { BufferPanel } from "./BufferPanel";
import { ChartCard } from "./ChartCard";
import type { Explain } from "./explanations";
import type { LiveRun } from "./liveRun";

export const HELD_OUT = "eval/reward_mean";

/** The curves that say whether the run learns, and its buffer. */
export function Overview({ live: { run, curves, buffer }, explain }: { live: LiveRun; explain: Explain }) {
  const terms = termsOf(run);
  const chartOf = (metric: string) => ({
    metric,
    series: curves[metric],
    explanation: explain(metric),
    step: terms.step,
  });
  const noEpisode = hasEnded(run) ? "No episode ended." : "The curve begins when the first episode ends.";
  return (
    <div className="overview">
      <ChartCard
        title={terms.headline}
        {...chartOf(terms.metric)}
        target={run.stop.episode_return}
        empty={isLanguage(run.algorithm) ? undefined : noEpisode}
      />
      {curves[HELD_OUT] && <ChartCard title="Held-out reward" {...chartOf(HELD_OUT)} />}
      {buffer && <BufferPanel buffer={buffer} rows={terms.rows} />}
    </div>
  );
}
