/** The metrics that each worker reports, such as dispatch/learner_0/rows. */

import type { Run } from "../api/types";

const METRIC = /^dispatch\/(\w+)_(\d+)\/(\w+)$/;
const IDLE = { rows: 0, tokens: 0, padding: 0, busy_seconds: 0, waiting_seconds: 0 };

export type Load = typeof IDLE & { rank: number };

export const isOfOneWorker = (metric: string) => METRIC.test(metric);

/** For each role, its workers in the order of their ranks. */
export function loadsByRole(totals: Run["worker_totals"]): Record<string, Load[]> {
  const roles: Record<string, Load[]> = {};
  for (const [metric, total] of Object.entries(totals)) {
    const [, role, digits, name] = METRIC.exec(metric) ?? [];
    if (!role || !name) continue;
    const rank = Number(digits);
    const loads = (roles[role] ??= []);
    loads[rank] = { ...IDLE, ...loads[rank], rank, [name]: total };
  }
  return roles;
}

export const busyShare = (load: Load) => load.busy_seconds / (load.busy_seconds + load.waiting_seconds || 1);
