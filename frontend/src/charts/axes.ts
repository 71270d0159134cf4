/** Where values and their labels go. Heights are shares of the plot, so that any size of number can be drawn. */

import { bisectLeft, bisectRight, extent, range, ticks } from "d3-array";

import { formatCount, formatDuration, formatNumber } from "../format";
import { type Drawing, type Range, rangeOf } from "./drawing";

const MARGIN = 0.05;
const DURATION_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

export interface Tick {
  at: number;
  label: string;
}

export interface VerticalAxis {
  /** 0 at the bottom and 1 at the top. Null if the value has no place, like 0 on a log scale. */
  height: (value: number | null) => number | null;
  ticks: (count: number) => Tick[];
}

export const formatX = ({ duration }: Drawing, x: number) =>
  duration ? formatDuration(x) : formatCount(Math.round(x));

/** Short labels, unless those would make neighbours read alike. */
function labelled(values: number[], format = (value: number) => formatNumber(value, 1e3)): Tick[] {
  const exact = (value: number) => value.toLocaleString("en", { maximumSignificantDigits: 12 });
  const step = values.length > 1 ? values[1]! - values[0]! : Infinity;
  const needsDigits = values.some((value) => Math.abs(value) > 200 * step);
  return values.map((at) => ({ at, label: needsDigits ? exact(at) : format(at) }));
}

export function horizontalTicks(drawing: Drawing, count: number): Tick[] {
  const [from, to] = rangeOf(drawing);
  if (!drawing.duration || to - from < 2 * count) return labelled(ticks(from, to, count));
  const least = (to - from) / (count + 1);
  const step = DURATION_STEPS.find((seconds) => seconds >= least) ?? Math.ceil(least / 3600) * 3600;
  const clock = (at: number) =>
    [at / 3600, (at % 3600) / 60, at % 60].map((part, unit) => (part >= 1 ? Math.floor(part) + "hms"[unit]! : ""));
  return range(Math.ceil(from / step) * step, to, step).map((at) => ({ at, label: clock(at).join("") || "0" }));
}

function valuesInView(drawing: Drawing): number[] {
  const [from, to] = rangeOf(drawing);
  const columns = drawing.lines.flatMap(({ x, y, band, raw }) => {
    const [start, end] = [bisectLeft(x, from), bisectRight(x, to)];
    const reach = end - start < 2 ? 1 : 0; // What shows of such a line is its way to the points outside.
    return [y, band?.low, band?.high, raw].map(
      (column) => column?.slice(Math.max(0, start - reach), end + reach) ?? [],
    );
  });
  return [drawing.range ? null : drawing.target, ...columns].flat().filter((value) => value != null);
}

/** Round values between two that lie several powers of ten apart. */
function logTicks([low, high]: Range, count: number): number[] {
  const powers = range(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high)) + 1);
  const decades = Math.log10(high / low);
  const stride = Math.ceil(decades / count);
  const factors = decades * 3 <= count + 1 ? [1, 2, 5] : decades * 2 <= count + 1 ? [1, 3] : [1];
  return powers.filter((power) => power % stride === 0).flatMap((power) => factors.map((f) => Number(`${f}e${power}`)));
}

/** On a log scale, a series with negative values gets a symmetric one, which is linear round 0. */
export function verticalAxis(drawing: Drawing): VerticalAxis {
  const values = valuesInView(drawing);
  const symmetric = drawing.log && (values.some((value) => value < 0) || values.every((value) => value === 0));
  const stretch = (value: number) => {
    if (symmetric) return Math.sign(value) * Math.log10(1 + Math.abs(value));
    return drawing.log ? Math.log10(value) : value;
  };
  let [low = 0, high = 0] = extent(values.filter((value) => Number.isFinite(stretch(value))));
  if (high - low <= Math.abs(high) * 1e-9) [low, high] = low ? (extent([low / 2, low * 1.5]) as Range) : [0, 1];
  if (!drawing.log && low > 0 && low < 0.25 * high) low = 0;

  const margin = MARGIN * (stretch(high) - stretch(low));
  const [bottom, top] = [stretch(low) - (low === 0 ? 0 : margin), stretch(high) + margin];
  const height = (value: number | null) => {
    const share = value === null ? NaN : (stretch(value) - bottom) / (top - bottom);
    return Number.isFinite(share) ? share : null;
  };

  function roundTicks(count: number): Tick[] {
    const even = (from: number, to: number) => labelled(ticks(from, to, count));
    if (!drawing.log) return even(bottom, top);
    if (top - bottom < 1) return even(low, high);
    const sizes = logTicks(symmetric ? [3, Math.max(-low, high, 10)] : [low, high], count);
    const round = symmetric ? [...sizes.map((size) => -size).reverse(), 0, ...sizes] : sizes;
    return round.map((at) => ({ at, label: formatNumber(at, 1e3) }));
  }

  return {
    height,
    ticks(count) {
      const kept: Tick[] = [];
      for (const { at: value, label } of roundTicks(count)) {
        const at = height(value)!;
        if (at >= 0 && at <= 1 && at - (kept.at(-1)?.at ?? -1) > 0.45 / count) kept.push({ at, label });
      }
      return kept;
    },
  };
}
