/** What each worker did, from metrics such as dispatch/learner_0/rows. */

import { range, sum } from "d3-array";

import type { Report, Run } from "../../api/types";
import { workerMetric } from "../live/series";

const IDLE = { rows: 0, tokens: 0, padding: 0, busy_seconds: 0, waiting_seconds: 0 };
const RECENT_STRETCHES = 40;

export type Load = typeof IDLE & { rank: number };

/** For each role, its workers in the order of their ranks. */
export function loadsByRole(totals: Run["worker_totals"]): Record<string, Load[]> {
  const roles: Record<string, Load[]> = {};
  for (const [metric, total] of Object.entries(totals)) {
    const [role, digits, name] = workerMetric(metric) ?? [];
    if (!role || !name) continue;
    const rank = Number(digits);
    const loads = (roles[role] ??= []);
    loads[rank] = { ...IDLE, ...loads[rank], rank, [name]: total };
  }
  return roles;
}

export const busyShare = (load: Pick<Load, "busy_seconds" | "waiting_seconds">) =>
  load.busy_seconds / (load.busy_seconds + load.waiting_seconds || 1);

/** A worker's busy share in each of equal stretches of these reports. */
export function busyShares(reports: Report[], role: string, rank: number): number[] {
  const size = Math.ceil(reports.length / RECENT_STRETCHES) || 1;
  return range(0, reports.length, size).map((start) => {
    const stretch = reports.slice(start, start + size);
    const total = (name: string) => sum(stretch, ({ metrics }) => metrics[`dispatch/${role}_${rank}/${name}`]);
    return busyShare({ busy_seconds: total("busy_seconds"), waiting_seconds: total("waiting_seconds") });
  });
}
