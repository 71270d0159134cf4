import { descending, extent } from "d3-array";
import { Download, X } from "lucide-react";
import { Link } from "wouter";

import type { ComparedGroup, Comparison } from "../api/types";
import { Swatch } from "../charts/Legend";
import { Button } from "../components/Button";
import { formatNumber } from "../format";
import { saveResults } from "./csv";
import { IntervalMark } from "./IntervalMark";

interface Props {
  comparison: Comparison;
  /** What each run was called, by its id, without the part that a sweep or a seed added. */
  names: Map<number, string>;
  onRemove: (runs: number[]) => void;
}

const intervalOf = ({ low, high }: ComparedGroup["final"]) =>
  low === null ? "–" : `${formatNumber(low)} to ${formatNumber(high)}`;

export function ResultsTable({ comparison, names, onRemove }: Props) {
  const { groups, key } = comparison;
  const [from = 0, to = 0] = extent(
    groups.flatMap(({ final }) => [final.low, final.high, ...final.scores]),
    (value) => value,
  );
  const ranked = [...groups.entries()].toSorted(([, one], [, other]) =>
    descending(one.final.iqm ?? -Infinity, other.final.iqm ?? -Infinity),
  );
  return (
    <section className="card results" aria-label="Results">
      <header className="card-header">
        <div>
          <h2>Results</h2>
          <p>Where {key} ends, highest first. Each dot is a seed.</p>
        </div>
        <Button
          variant="quiet"
          small
          icon={Download}
          aria-label="Save the results as CSV"
          onClick={() => saveResults(comparison, names)}
        >
          CSV
        </Button>
      </header>
      <table className="table">
        <thead>
          <tr>
            <th>Setting</th>
            <th className="number">
              <abbr title="Interquartile mean">IQM</abbr>
            </th>
            <th className="number wide-only">95% interval</th>
            <th className="scale wide-only">
              <span>{formatNumber(from)}</span>
              <span>{formatNumber(to)}</span>
            </th>
            <th className="wide-only">
              <span className="visually-hidden">Actions</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {ranked.map(([index, { label, runs, final }]) => (
            <tr key={runs[0]}>
              <th scope="row">
                <Swatch index={index} /> {label}
                <small>
                  {names.get(runs[0]!)} · {runs.length} {runs.length === 1 ? "seed" : "seeds"}
                  {final.complete < runs.length && `, ${runs.length - final.complete} unfinished`}
                  {runs.map((id) => (
                    <Link key={id} href={`/runs/${id}`}>
                      #{id}
                    </Link>
                  ))}
                </small>
              </th>
              <td className="number">
                <b>{formatNumber(final.iqm)}</b>
                <small className="narrow-only">{intervalOf(final)}</small>
              </td>
              <td className="number muted wide-only">{intervalOf(final)}</td>
              <td className="scale wide-only">
                <IntervalMark final={final} index={index} range={[from, to]} />
              </td>
              <td className="number wide-only">
                <Button variant="quiet" small icon={X} label="Leave out" onClick={() => onRemove(runs)} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
