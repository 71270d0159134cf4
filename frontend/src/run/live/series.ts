/** A run's metrics, each as columns of equal length in the order of its reports. */

import { bisectLeft, bisectRight } from "d3-array";

import type { Report, Series } from "../../api/types";

export type Curves = Record<string, Series>;
export type Axis = Exclude<keyof Series, "values">;

/** The first and the last report of a stretch. */
export type Stretch = [from: number, to: number];

const WORKER_METRIC = /^dispatch\/(\w+)_(\d+)\/(\w+)$/;

/** The role, rank and measure in a name such as dispatch/learner_0/rows. Undefined for any other metric. */
export const workerMetric = (metric: string) =>
  WORKER_METRIC.exec(metric)?.slice(1) as [string, string, string] | undefined;

function build(column: (name: keyof Series) => (number | null)[]): Series {
  const names = ["seq", "env_steps", "updates", "seconds", "values"] as const;
  return Object.fromEntries(names.map((name) => [name, column(name)])) as Series;
}

export const mapCurves = (curves: Curves, change: (series: Series, metric: string) => Series): Curves =>
  Object.fromEntries(Object.entries(curves).map(([metric, series]) => [metric, change(series, metric)]));

export function extend(curves: Curves, reports: Report[]): Curves {
  const extended = { ...curves };
  for (const metric of new Set(reports.flatMap((report) => Object.keys(report.metrics)))) {
    if (workerMetric(metric)) continue;
    const added = reports.filter((report) => metric in report.metrics);
    extended[metric] = build((name) => [
      ...(curves[metric]?.[name] ?? []),
      ...added.map((report) => (name === "values" ? report.metrics[metric]! : report[name])),
    ]);
  }
  return extended;
}

export const upTo = (series: Series, seq: number) =>
  build((name) => series[name].slice(0, bisectRight(series.seq, seq)));

/** Puts a finer series in the place of the stretch that it covers. */
export function withDetail(series: Series, detail: Series | undefined): Series {
  if (!detail?.seq.length) return series;
  const [start, end] = [bisectLeft(series.seq, detail.seq[0]!), bisectRight(series.seq, detail.seq.at(-1)!)];
  return build((name) => [...series[name].slice(0, start), ...detail[name], ...series[name].slice(end)]);
}

/** Where a place on one axis lies on another, going by the nearest reports of the series with the most. */
export function convert(curves: Curves, place: number, from: Axis, to: Axis): number {
  const densest = Object.values(curves).toSorted((one, other) => other.seq.length - one.seq.length)[0];
  if (!densest?.seq.length) return 0;
  const [known, wanted] = [densest[from], densest[to]];
  const next = Math.min(bisectLeft(known, place), known.length - 1);
  if (place >= known[next]!) return wanted[next]!;
  const [knownBefore, wantedBefore] = [known[next - 1] ?? 0, wanted[next - 1] ?? 0];
  return wantedBefore + ((wanted[next]! - wantedBefore) * (place - knownBefore)) / (known[next]! - knownBefore || 1);
}
