import type { RunSummary } from "./api/types";

/** How much of its tightest budget a run has used, from 0 to 1. Reaching its target return may end it sooner. */
export function progress(run: RunSummary): number {
  if (run.status === "succeeded") return 1;
  const { env_steps, iterations, seconds } = run.stop;
  const share = (used: number, budget: number | null) => (budget ? Math.min(1, used / budget) : 0);
  return Math.max(
    share(run.env_steps, env_steps),
    share(run.iterations, iterations),
    share(run.train_seconds, seconds),
  );
}

export const stepsPerSecond = (run: RunSummary) => (run.train_seconds ? run.env_steps / run.train_seconds : null);

/** At its speed so far, the most that a running run has left. Null until it has made some way. */
export function secondsLeft(run: RunSummary): number | null {
  const share = progress(run);
  return run.status === "running" && share > 0 ? (run.train_seconds * (1 - share)) / share : null;
}
