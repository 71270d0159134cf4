import { formatNumber } from "../format";
import { seriesToken } from "../theme";
import { type Line, nearest } from "./drawing";
import { seriesDash } from "./palette";

/** A line's value nearest to `x`, with its band. A smoothed value is marked as one, and the last is as measured. */
export function readingOf(line: Line, x: number | null): string {
  const at = nearest(line, x);
  if (line.raw) return x === null ? formatNumber(line.raw[at]) : `≈ ${formatNumber(line.y[at])}`;
  const [low, high] = [line.band?.low[at], line.band?.high[at]];
  const band = low == null || low === high ? "" : ` (${formatNumber(low)} to ${formatNumber(high)})`;
  return formatNumber(line.y[at]) + band;
}

/** The sample of the line that a chart draws at this index. */
export function Swatch({ index }: { index: number }) {
  const dash = seriesDash(index).map((length) => length / 1.5);
  return (
    <svg className="swatch" viewBox="0 0 16 4" aria-hidden>
      <path d="M0 2h16" stroke={`var(${seriesToken(index)})`} strokeWidth={3} strokeDasharray={dash.join()} />
    </svg>
  );
}

export function Legend({ lines, cursor }: { lines: Line[]; cursor: number | null }) {
  return (
    <ul className="legend">
      {lines.map((line, index) => (
        <li key={index}>
          <Swatch index={index} />
          <span>{line.label}</span>
          <b>{readingOf(line, cursor)}</b>
        </li>
      ))}
    </ul>
  );
}
