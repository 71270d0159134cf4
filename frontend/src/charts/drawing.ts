/** What a chart shows, however it is then drawn. */

import { bisectCenter, extent } from "d3-array";

/** A null is a gap in the curve. */
export type Values = (number | null)[];
export type Range = [from: number, to: number];

export interface Line {
  label: string;
  /** Ascending. Each line has its own. */
  x: number[];
  y: Values;
  /** The edges of a band round the line. */
  band?: { low: Values; high: Values };
  /** Drawn faintly behind the line: its values before smoothing. */
  raw?: Values;
}

export interface Drawing {
  lines: Line[];
  /** What the horizontal axis counts, such as "Env steps". */
  xLabel: string;
  /** Whether it counts seconds. */
  duration?: boolean;
  /** The part of that axis to show. Without it, all from 0. */
  range?: Range | null;
  log?: boolean;
  /** A level to reach, drawn dashed. */
  target?: number | null;
  /** Places on the horizontal axis to point out. */
  marks?: { x: number; label: string }[];
  /** Whether to shade the area under the first line. */
  shaded?: boolean;
}

export function rangeOf({ lines, range }: Drawing): Range {
  return range ?? [0, extent(lines, (line) => line.x.at(-1))[1] || 1];
}

/** The index of the line's point nearest to `x`, or of its last one. */
export const nearest = (line: Line, x: number | null) => (x === null ? line.x.length - 1 : bisectCenter(line.x, x));

const FEW_POINTS = 12;

/** The points that get a dot: all if they are few, or else those that no stroke reaches. Undefined is not a point. */
export function dottedPoints(values: ArrayLike<number | null | undefined>): number[] {
  const own = Array.from(values, (_, at) => at).filter((at) => values[at] !== undefined);
  const isSet = (at: number | undefined) => at !== undefined && values[at] !== null;
  const isLone = (rank: number) => !isSet(own[rank - 1]) && !isSet(own[rank + 1]);
  return own.filter((at, rank) => isSet(at) && (own.length <= FEW_POINTS || isLone(rank)));
}
