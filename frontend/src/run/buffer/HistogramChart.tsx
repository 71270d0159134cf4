import { sum } from "d3-array";
import { useState } from "react";

import { formatCount, formatNumber, formatShare } from "../../format";
import { type Measure, medianBin } from "./measures";

/** Fewer bins than this do not grow wider. */
const LEAST_BINS = 8;

const rounded = (value: number) => formatNumber(Number.isInteger(value) ? value : Number(value.toPrecision(2)));

export function HistogramChart({ measure, large }: { measure: Measure; large?: boolean }) {
  const { title, unit, meaning, whole, edges, counts } = measure;
  const [pointed, setPointed] = useState<number>();
  const tallest = Math.max(1, ...counts);
  const slots = Math.max(LEAST_BINS, counts.length);
  const end = (bin: number) => edges[bin + 1]! - (whole ? 1 : 0);
  const span = (bin: number) => [...new Set([edges[bin]!, end(bin)].map(rounded))].join(" to ");
  const shown = pointed !== undefined && pointed < counts.length ? pointed : undefined;
  const median = medianBin(measure);
  return (
    <figure className={large ? "card histogram large" : "histogram"} aria-label={title}>
      <header>
        <h3>
          {title} <small>{unit}</small>
        </h3>
        {large && (
          <p>
            <b>{span(shown ?? median)}</b>{" "}
            <small>
              {shown === undefined
                ? "median"
                : `${formatCount(counts[shown]!)} rows, ${formatShare(counts[shown]! / (sum(counts) || 1), 1)}`}
            </small>
          </p>
        )}
      </header>
      <svg
        viewBox={`0 0 ${slots} 1`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`Rows by ${title.toLowerCase()}, with a median of ${span(median)}`}
        onPointerLeave={() => setPointed(undefined)}
      >
        {counts.map((count, bin) => {
          // A bin that holds anything stays visible: the rare rows are the interesting ones.
          const height = count && Math.max(0.025, count / tallest);
          return (
            <g
              key={bin}
              className={bin === (shown ?? median) ? "chosen" : undefined}
              onPointerEnter={() => setPointed(bin)}
            >
              {!large && <title>{`${formatCount(count)} rows with ${span(bin)}`}</title>}
              <rect x={bin} width={1} height={1} fill="transparent" />
              <rect x={bin + 0.07} width={0.86} y={1 - height} height={height} />
            </g>
          );
        })}
      </svg>
      <p className="edges" style={{ width: `${(100 * counts.length) / slots}%` }}>
        <span>{rounded(edges[0]!)}</span>
        {!large && counts.length >= LEAST_BINS && <span className="median">median</span>}
        {counts.length > 1 && <span>{rounded(end(counts.length - 1))}</span>}
      </p>
      {large && <figcaption>{meaning}</figcaption>}
    </figure>
  );
}
