import type { BufferStats, Metrics, Report, Run, Series, SocketMessage } from "../api/types";
import { isOfOneWorker } from "./workers";

export type Curves = Metrics["series"];

export interface LiveRun {
  run: Run;
  curves: Curves;
  buffer?: BufferStats;
}

export function apply(live: LiveRun, message: SocketMessage): LiveRun {
  switch (message.type) {
    case "reports":
      return { ...live, run: advance(live.run, message.reports), curves: extend(live.curves, message.reports) };
    case "buffer":
      return { ...live, buffer: message.buffer };
    case "status":
      return { ...live, run: message.run };
    case "rewind":
      return { ...live, curves: rewind(live.curves, message.after) };
  }
}

function advance(run: Run, reports: Report[]): Run {
  const { iteration, seconds, ...same } = reports.at(-1)!;
  const totals = { ...run.worker_totals };
  for (const [key, value] of reports.flatMap((report) => Object.entries(report.metrics))) {
    if (isOfOneWorker(key)) totals[key] = (totals[key] ?? 0) + (value ?? 0);
  }
  return { ...run, ...same, iterations: iteration, train_seconds: seconds, worker_totals: totals };
}

function extend(curves: Curves, reports: Report[]): Curves {
  const extended = { ...curves };
  for (const key of new Set(reports.flatMap((report) => Object.keys(report.metrics)))) {
    if (isOfOneWorker(key)) continue;
    const old = curves[key];
    const added = reports.filter((report) => key in report.metrics);
    const axis = (name: "seq" | "env_steps" | "seconds") => (old?.[name] ?? []).concat(added.map((one) => one[name]));
    const values = (old?.values ?? []).concat(added.map((report) => report.metrics[key] ?? null));
    extended[key] = { seq: axis("seq"), env_steps: axis("env_steps"), seconds: axis("seconds"), values };
  }
  return extended;
}

function rewind(curves: Curves, after: number): Curves {
  const cut = ({ seq, env_steps, seconds, values }: Series): Series => {
    const end = seq.findLastIndex((one) => one <= after) + 1;
    const kept = <T>(column: T[]) => column.slice(0, end);
    return { seq: kept(seq), env_steps: kept(env_steps), seconds: kept(seconds), values: kept(values) };
  };
  return Object.fromEntries(Object.entries(curves).map(([key, series]) => [key, cut(series)]));
}
