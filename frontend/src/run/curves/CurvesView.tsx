import { ChartLine, Download } from "lucide-react";

import { hasEnded } from "../../api/types";
import { Placard } from "../../components/Placard";
import { isLanguage, termsOf } from "../../terms";
import { useUrlState } from "../../useUrlState";
import { BufferPanel } from "../buffer/BufferPanel";
import { DiagnosisBanner } from "../diagnoses/DiagnosisBanner";
import type { LiveRun } from "../live/liveRun";
import { ChartControls } from "./ChartControls";
import { MetricChart } from "./MetricChart";
import { Summary } from "./Summary";
import { FoundMetrics, Topics } from "./Topics";
import { useViewing } from "./useViewing";

const RETURNS = { "episode/return_mean": "Training", "eval/return_mean": "Evaluation" };
const REWARDS = { "reward/mean": "Training", "eval/reward_mean": "Held out" };

export function CurvesView({ run, curves, buffer }: LiveRun) {
  const viewing = useViewing(run, curves);
  const [search, setSearch] = useUrlState("find", "");
  const terms = termsOf(run);
  const scores = isLanguage(run.algorithm) ? REWARDS : RETURNS;
  if (run.seq === 0 && hasEnded(run)) {
    return (
      <Placard title="No curves" icon={ChartLine}>
        <p>The run ended before its first report.</p>
      </Placard>
    );
  }
  const waiting = `The curve begins when the first ${isLanguage(run.algorithm) ? "step" : "episode"} ends.`;
  return (
    <>
      <DiagnosisBanner run={run} />
      <Summary run={run} />
      <ChartControls run={run}>
        <input
          className="input"
          type="search"
          aria-label="Find metrics"
          placeholder="Find metrics"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        <a className="button wide-only" href={`/api/v1/runs/${run.id}/reports.csv`} download>
          <Download /> CSV
        </a>
      </ChartControls>
      {search.trim() ? (
        <FoundMetrics viewing={viewing} search={search} />
      ) : (
        <>
          <div className="run-overview">
            <MetricChart
              large
              viewing={viewing}
              title={`${isLanguage(run.algorithm) ? "Reward" : "Episode return"} by ${viewing.xLabel.toLowerCase()}`}
              metric={terms.metric}
              together={scores}
              target={run.stop.episode_return}
              empty={hasEnded(run) ? "No episode ended." : waiting}
            />
            {buffer && <BufferPanel run={run} buffer={buffer} />}
          </div>
          <Topics viewing={viewing} metrics={Object.keys(curves).filter((metric) => !(metric in scores))} />
        </>
      )}
    </>
  );
}
