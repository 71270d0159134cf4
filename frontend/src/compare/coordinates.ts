import { extent } from "d3-array";

import { formatNumber } from "../format";
import { formatSetting } from "../settings";

/** The least distance between two labels, as a share of the axis. */
const TICK_GAP = 0.1;

/** One upright axis. A height goes from 0 at its foot to 1 at its head. */
export interface Coordinate {
  name: string;
  log: boolean;
  /** For each setting. */
  heights: number[];
  ticks: { height: number; label: string }[];
}

/** Numbers get a scale, which is logarithmic if they span a factor of ten and may be. Anything else gets a tick each. */
export function coordinateOf(name: string, values: unknown[], mayBeLog = true): Coordinate {
  if (!values.every((value) => typeof value === "number")) {
    const labels = values.map(formatSetting);
    const distinct = [...new Set(labels)].toSorted((one, other) => one.localeCompare(other, "en", { numeric: true }));
    const heightOf = (label: string) => (distinct.length > 1 ? distinct.indexOf(label) / (distinct.length - 1) : 0.5);
    return {
      name,
      log: false,
      heights: labels.map(heightOf),
      ticks: distinct.map((label) => ({ label, height: heightOf(label) })),
    };
  }
  const [low = 0, high = 0] = extent(values);
  const log = mayBeLog && low > 0 && high / low >= 10;
  const warp = log ? Math.log : Number;
  const heightOf = (value: number) => (high > low ? (warp(value) - warp(low)) / (warp(high) - warp(low)) : 0.5);
  const ticks: Coordinate["ticks"] = [];
  for (const value of new Set([low, high, ...values])) {
    const height = heightOf(value);
    if (ticks.every((tick) => Math.abs(tick.height - height) >= TICK_GAP))
      ticks.push({ height, label: formatNumber(value) });
  }
  return { name, log, heights: values.map(heightOf), ticks };
}
