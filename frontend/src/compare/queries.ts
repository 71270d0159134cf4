import { keepPreviousData, useQuery } from "@tanstack/react-query";

import { allPages, api, unwrap } from "../api/client";
import { isActive, type RunSummary } from "../api/types";
import type { RunQuery } from "../runs/filters";

export const AXES = { env_steps: "Steps", updates: "Updates", seconds: "Time" };
export type Axis = keyof typeof AXES;

/** The runs that the URL names, oldest first so that a new one leaves the others their colours. */
export const useComparedRuns = (query: RunQuery | undefined) =>
  useQuery({
    queryKey: ["runs", "compared", query],
    enabled: query !== undefined,
    queryFn: () =>
      allPages((cursor) =>
        unwrap(
          api.GET("/api/v1/runs/", { params: { query: { ...query, ordering: "created_at", limit: 200, cursor } } }),
        ),
      ),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data?.some(isActive) ? 2000 : 10_000),
  });

/** Asks again while any run is active, and once more whenever one changes its status. */
export function useComparison(runs: RunSummary[], key: string, x: Axis) {
  const ids = runs.map(({ id }) => id).join();
  const moment = runs.map((run) => (isActive(run) ? "" : `${run.status} ${run.seq}`));
  return useQuery({
    queryKey: ["comparison", ids, key, x, moment],
    async queryFn() {
      const comparison = await unwrap(api.GET("/api/v1/compare/", { params: { query: { runs: ids, key, x } } }));
      return { ...comparison, axis: x };
    },
    placeholderData: keepPreviousData,
    refetchInterval: runs.some(isActive) ? 2000 : false,
  });
}

export const useRecentExperiments = () =>
  useQuery({
    queryKey: ["runs", "experiments"],
    queryFn: () => unwrap(api.GET("/api/v1/experiments/")),
    select: ({ results }) => results.filter(({ run_count }) => run_count > 1).slice(0, 12),
  });
