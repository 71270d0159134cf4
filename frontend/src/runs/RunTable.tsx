import { Link } from "wouter";

import type { RunSummary } from "../api/types";
import { Meter } from "../components/Meter";
import { StatusBadge } from "../components/StatusBadge";
import { formatAge, formatAlgorithm, formatDuration, formatNumber } from "../format";
import { progress } from "../progress";
import { termsOf } from "../terms";

export function RunTable({ runs, now }: { runs: RunSummary[]; now: number }) {
  const heading = (term: "score" | "steps") =>
    [...new Set(runs.map((run) => termsOf(run)[term]))].toSorted().join(" / ");
  return (
    <div className="card">
      <table className="runs">
        <thead>
          <tr>
            <th>Run</th>
            <th>Status</th>
            <th className="wide-only">Progress</th>
            <th className="number">{heading("score")}</th>
            <th className="number wide-only">{heading("steps")}</th>
            <th className="number wide-only">Time</th>
            <th className="number wide-only">Submitted</th>
          </tr>
        </thead>
        <tbody>
          {runs.map((run) => (
            <tr key={run.id}>
              <td>
                <Link href={`/runs/${run.id}`}>{run.name}</Link>
                <small>
                  #{run.id} · {formatAlgorithm(run.algorithm)} · {run.subject}
                </small>
              </td>
              <td>
                <StatusBadge run={run} />
              </td>
              <td className="wide-only">
                <Meter label="Progress" share={progress(run)} status={run.status} />
              </td>
              <td className="number">{formatNumber(run.metrics[termsOf(run).metric])}</td>
              <td className="number wide-only">{formatNumber(run.env_steps)}</td>
              <td className="number wide-only">{formatDuration(run.train_seconds)}</td>
              <td className="number wide-only muted">{formatAge(run.created_at, now)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
