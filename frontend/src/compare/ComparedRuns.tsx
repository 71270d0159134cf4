import type { RunSummary } from "../api/types";
import { Button } from "../components/Button";
import { Pending } from "../components/Pending";
import { Segmented } from "../components/Segmented";
import { termsOf } from "../terms";
import { useUrlState } from "../useUrlState";
import { Curves } from "./Curves";
import { Differences } from "./Differences";
import { ParallelCoordinates } from "./ParallelCoordinates";
import { AXES, type Axis, useComparison } from "./queries";
import { ResultsTable } from "./ResultsTable";

export function ComparedRuns({ runs, onRemove }: { runs: RunSummary[]; onRemove: (ids: number[]) => void }) {
  const terms = termsOf(runs[0]!);
  const [key, setKey] = useUrlState("key", terms.metric);
  const [axis, setAxis] = useUrlState<Axis>("x", "env_steps", Object.keys(AXES) as Axis[]);
  const [log, setLog] = useUrlState("log", "");
  const query = useComparison(runs, key, axis);
  const comparison = query.data;
  const metrics = [...new Set([key, terms.metric, ...runs.flatMap((run) => Object.keys(run.metrics))])].toSorted();
  return (
    <div className="stack compared">
      <h2 className="visually-hidden">Curves</h2>
      <div className="actions">
        <select className="input" aria-label="Metric" value={key} onChange={(event) => setKey(event.target.value)}>
          {[...Map.groupBy(metrics, (metric) => metric.split("/")[0])].map(([topic, names]) => (
            <optgroup key={topic} label={topic}>
              {names.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </optgroup>
          ))}
        </select>
        <Segmented label="Horizontal axis" options={AXES} value={axis} onChange={setAxis} />
        <Button aria-pressed={log !== ""} onClick={() => setLog(log ? "" : "1")}>
          Log scale
        </Button>
      </div>
      {comparison ? (
        <>
          <Curves
            key={comparison.axis}
            comparison={comparison}
            axis={comparison.axis}
            steps={terms.steps}
            log={log !== ""}
          />
          <ResultsTable
            comparison={comparison}
            names={new Map(runs.map(({ id, name }) => [id, name.replace(/ [\w.]+=.*/, "")]))}
            onRemove={onRemove}
          />
          <ParallelCoordinates comparison={comparison} />
          {comparison.differences.length > 0 && <Differences comparison={comparison} />}
        </>
      ) : (
        <Pending query={query} />
      )}
    </div>
  );
}
