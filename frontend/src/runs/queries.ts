import { keepPreviousData, useInfiniteQuery, useQuery } from "@tanstack/react-query";

import { api, cursorOf, unwrap } from "../api/client";
import { isActive } from "../api/types";
import type { RunQuery } from "./filters";

const BUSY_MS = 1500;
const QUIET_MS = 5000;

export const useRuns = (query: RunQuery) =>
  useInfiniteQuery({
    queryKey: ["runs", "list", query],
    async queryFn({ pageParam: cursor }) {
      const page = await unwrap(api.GET("/api/v1/runs/", { params: { query: { ...query, cursor } } }));
      return { ...page, loadedAt: Date.now() };
    },
    initialPageParam: undefined as string | undefined,
    getNextPageParam: cursorOf,
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) =>
      state.data?.pages.some((page) => page.results.some(isActive)) ? BUSY_MS : QUIET_MS,
  });

export const useCluster = () =>
  useQuery({
    queryKey: ["runs", "cluster"],
    queryFn: () => unwrap(api.GET("/api/v1/cluster/")),
    refetchInterval: ({ state }) => (state.data?.running || state.data?.queued ? BUSY_MS : QUIET_MS),
  });

export const useTags = () =>
  useQuery({ queryKey: ["runs", "tags"], queryFn: async () => (await unwrap(api.GET("/api/v1/tags/"))).results });
