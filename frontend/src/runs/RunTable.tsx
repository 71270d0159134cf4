import type { RunSummary } from "../api/types";
import { formatAge } from "../format";
import { termsOf } from "../terms";
import { RunRow } from "./RunRow";
import { SortHeading } from "./SortHeading";
import type { Selection } from "./useSelection";

export function RunTable({ runs, now, selection }: { runs: RunSummary[]; now: number; selection: Selection }) {
  const { selected, select, toggle } = selection;
  const all = selected.length === runs.length;
  const experiments = Map.groupBy(runs, (run) => run.experiment);
  return (
    <table className="table runs" aria-label="Runs">
      <thead>
        <tr>
          <th className="tick">
            <input
              type="checkbox"
              aria-label="Select all"
              checked={all}
              ref={(box) => void (box && (box.indeterminate = !all && selected.length > 0))}
              onChange={() => select(all ? [] : runs)}
            />
          </th>
          <SortHeading className="name" first="name">
            Run
          </SortHeading>
          <SortHeading className="status" first="status">
            Status
          </SortHeading>
          <th className="curve">{[...new Set(runs.map((run) => termsOf(run).score))].toSorted().join(" / ")}</th>
          <SortHeading className="last number" first="-last_score">
            Last
          </SortHeading>
          <SortHeading className="best number" first="-best_score">
            Best
          </SortHeading>
          <SortHeading className="budget" first="-env_steps">
            Progress
          </SortHeading>
          <SortHeading className="age number" first="-created_at">
            Submitted
          </SortHeading>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <RunRow
            key={run.id}
            run={run}
            age={formatAge(run.created_at, now)}
            hasSiblings={experiments.size > 1 && experiments.get(run.experiment)!.length > 1}
            selected={selected.includes(run)}
            onToggle={toggle}
          />
        ))}
      </tbody>
    </table>
  );
}
