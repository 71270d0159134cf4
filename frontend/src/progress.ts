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
