import { CircleStop, type LucideIcon, Pause, Play, Trash2 } from "lucide-react";

import { api, unwrap } from "../api/client";
import { hasEnded, isActive, type RunSummary } from "../api/types";

export interface Verb {
  label: string;
  /** The verb as it begins a report: "Paused 3 runs". */
  done: string;
  icon: LucideIcon;
  suits: (run: RunSummary) => boolean;
  send: (run: RunSummary) => Promise<unknown>;
  /** What the user must agree to first. */
  warning?: string;
}

export const pathOf = ({ id }: { id: number }) => ({ params: { path: { id } } });

export const PAUSE: Verb = {
  label: "Pause",
  done: "Paused",
  icon: Pause,
  suits: (run) => isActive(run) && !run.pause_requested && !run.cancel_requested,
  send: (run) => unwrap(api.POST("/api/v1/runs/{id}/pause/", pathOf(run))),
};

export const RESUME: Verb = {
  label: "Resume",
  done: "Resumed",
  icon: Play,
  suits: (run) => ["paused", "cancelled", "failed"].includes(run.status),
  send: (run) => unwrap(api.POST("/api/v1/runs/{id}/resume/", pathOf(run))),
};

export const CANCEL: Verb = {
  label: "Cancel",
  done: "Cancelled",
  icon: CircleStop,
  suits: (run) => !hasEnded(run) && !run.cancel_requested,
  send: (run) => unwrap(api.POST("/api/v1/runs/{id}/cancel/", pathOf(run))),
  warning: "Training stops. Curves and checkpoints are kept.",
};

export const DELETE: Verb = {
  label: "Delete",
  done: "Deleted",
  icon: Trash2,
  suits: (run) => run.status !== "running",
  send: (run) => unwrap(api.DELETE("/api/v1/runs/{id}/", pathOf(run))),
  warning: "Curves, logs and checkpoints are removed for good.",
};

/** The runs that this account may do this to now. */
export const targetsOf = (verb: Verb, runs: RunSummary[]) => runs.filter((run) => run.may_change && verb.suits(run));

export const nameRuns = (runs: RunSummary[]) => (runs.length === 1 ? `“${runs[0]!.name}”` : `${runs.length} runs`);

export const retag = (added: string[], removed: string[]): Pick<Verb, "done" | "send"> => ({
  done: "Changed the tags of",
  send(run) {
    const tags = [...new Set([...run.tags.filter((tag) => !removed.includes(tag)), ...added])];
    return unwrap(api.PATCH("/api/v1/runs/{id}/", { ...pathOf(run), body: { tags } }));
  },
});
