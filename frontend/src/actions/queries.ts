import { useMutation, useQuery } from "@tanstack/react-query";

import { api, unwrap } from "../api/client";
import { refreshRuns } from "../api/queries";
import type { RunSummary } from "../api/types";
import { toast } from "../components/toast";
import { nameRuns, pathOf, type Verb } from "./verbs";

/** Does something to each run in turn, and says how it went. One that fails does not stop the rest. */
export const useAct = () =>
  useMutation({
    async mutationFn({ verb, runs }: { verb: Pick<Verb, "send" | "done">; runs: RunSummary[] }) {
      const done: RunSummary[] = [];
      for (const run of runs) {
        await verb.send(run).then(
          () => done.push(run),
          (error: Error) => toast(new Error(`${nameRuns([run])}: ${error.message}`)),
        );
      }
      if (done.length > 0) toast(`${verb.done} ${nameRuns(done)}.`);
      return done;
    },
    onSettled: refreshRuns,
  });

export const useExtend = (run: RunSummary) =>
  useMutation({
    mutationFn: (stop: Record<string, unknown>) =>
      unwrap(api.POST("/api/v1/runs/{id}/resume/", { ...pathOf(run), body: { stop } })),
    onSuccess: refreshRuns,
  });

export const useFork = (run: RunSummary) =>
  useMutation({
    mutationFn: (body: { checkpoint?: string; changes: Record<string, unknown> }) =>
      unwrap(api.POST("/api/v1/runs/{id}/fork/", { ...pathOf(run), body })),
    onSuccess: refreshRuns,
  });

/** What a fork can start from: the run's spec, and its checkpoints with the newest first. */
export const useForkSource = (run: RunSummary) =>
  useQuery({
    queryKey: ["fork-source", run.id],
    async queryFn() {
      const [{ spec }, { results }] = await Promise.all([
        unwrap(api.GET("/api/v1/runs/{id}/", pathOf(run))),
        unwrap(api.GET("/api/v1/runs/{id}/checkpoints/", pathOf(run))),
      ]);
      return { spec, checkpoints: results.toSorted((one, other) => other.env_steps - one.env_steps) };
    },
    gcTime: 0,
  });
