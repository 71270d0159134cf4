import type { Histogram } from "../api/types";
import { formatCount, formatKey, formatNumber } from "../format";

const UNITS: Record<string, string> = {
  age: "in pushes",
  priority: "on a log scale",
  staleness: "in updates",
};

export function HistogramChart({ name, histogram: { edges, counts } }: { name: string; histogram: Histogram }) {
  const tallest = Math.max(1, ...counts);
  return (
    <figure className="histogram">
      <figcaption>
        {formatKey(name)} <small>{UNITS[name]}</small>
      </figcaption>
      <svg viewBox={`0 0 ${counts.length} 1`} preserveAspectRatio="none" role="img" aria-label={`Rows by ${name}`}>
        {counts.map((count, bin) => {
          // A bin that holds anything stays visible: the rare rows are the interesting ones.
          const height = count && Math.max(0.03, count / tallest);
          return (
            <rect key={bin} x={bin + 0.08} width={0.84} y={1 - height} height={height}>
              <title>{`${formatCount(count)} rows from ${formatNumber(edges[bin])} to ${formatNumber(edges[bin + 1])}`}</title>
            </rect>
          );
        })}
      </svg>
      <p>
        <span>{formatNumber(edges[0])}</span>
        <span>{formatNumber(edges.at(-1))}</span>
      </p>
    </figure>
  );
}
