import { memo } from "react";
import { Link } from "wouter";

import type { RunSummary } from "../api/types";
import { StatusBadge } from "../components/StatusBadge";
import { formatAlgorithm, formatNumber } from "../format";
import { setUrlState } from "../useUrlState";
import { RunProgress } from "./RunProgress";
import { Sparkline } from "./Sparkline";

interface Props {
  run: RunSummary;
  age: string;
  /** Whether other runs of its experiment are listed too. */
  hasSiblings: boolean;
  selected: boolean;
  onToggle: (id: number, range: boolean) => void;
}

export const RunRow = memo(function RunRow({ run, age, hasSiblings, selected, onToggle }: Props) {
  return (
    <tr data-status={run.status} className={selected ? "selected" : undefined}>
      <td className="tick">
        <input
          type="checkbox"
          aria-label={`Select run ${run.id}`}
          checked={selected}
          onChange={({ nativeEvent }) => onToggle(run.id, (nativeEvent as MouseEvent).shiftKey)}
        />
      </td>
      <td className="name">
        <Link href={`/runs/${run.id}`}>{run.name}</Link>
        <small>
          <span>
            #{run.id} · {formatAlgorithm(run.algorithm)} · {run.subject}
          </span>
          {hasSiblings && (
            <button className="tag sibling" onClick={() => setUrlState({ experiment: String(run.experiment) })}>
              Experiment {run.experiment}
            </button>
          )}
          {run.tags.map((tag) => (
            <button key={tag} className="tag" title="Show the runs with this tag" onClick={() => setUrlState({ tag })}>
              {tag}
            </button>
          ))}
        </small>
      </td>
      <td className="status" title={run.status === "failed" ? undefined : run.reason}>
        <StatusBadge run={run} />
      </td>
      <td className="curve">
        <Sparkline values={run.sparkline} />
      </td>
      <td className="last number" title={run.score_metric}>
        {formatNumber(run.last_score)}
      </td>
      <td className="best number muted">{formatNumber(run.best_score)}</td>
      <td className="budget">
        <RunProgress run={run} />
      </td>
      <td className="age number">
        <time dateTime={run.created_at}>{age}</time>
        <small>{run.owner}</small>
      </td>
    </tr>
  );
});
