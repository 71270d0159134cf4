import type { BufferStats, Report, Run, SocketMessage } from "../../api/types";
import { type Curves, extend, mapCurves, upTo, workerMetric } from "./series";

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
    case "rewind": {
      const buffer = live.buffer && live.buffer.seq <= message.after ? live.buffer : undefined;
      return { ...live, buffer, curves: mapCurves(live.curves, (series) => upTo(series, message.after)) };
    }
  }
}

function advance(run: Run, reports: Report[]): Run {
  const { iteration, seconds, ...same } = reports.at(-1)!;
  const totals = { ...run.worker_totals };
  for (const [metric, value] of reports.flatMap((report) => Object.entries(report.metrics))) {
    if (workerMetric(metric)) totals[metric] = (totals[metric] ?? 0) + (value ?? 0);
  }
  return { ...run, ...same, iterations: iteration, train_seconds: seconds, worker_totals: totals };
}
