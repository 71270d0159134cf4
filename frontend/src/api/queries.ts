import {
  keepPreviousData,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { useSyncExternalStore } from "react";

import { createStore } from "../store";
import { api, ApiError, unwrap } from "./client";
import { type Account, type DispatchProfile, hasEnded, type Run, type Uploads } from "./types";

const ACCOUNT = ["account"];

export const queryClient: QueryClient = new QueryClient({
  defaultOptions: {
    // The server is often on this machine, so being offline says nothing about it.
    queries: { networkMode: "always", retry: (count, error) => !(error instanceof ApiError) && count < 1 },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error, query) {
      if (error instanceof ApiError && error.status === 401 && query.queryKey !== ACCOUNT) checkAccount();
    },
  }),
});

api.use({
  onRequest({ request }) {
    request.headers.set("X-CSRFToken", queryClient.getQueryData<Account>(ACCOUNT)?.csrf_token ?? "");
  },
  onResponse({ response }) {
    // A proxy answers 502 or 504 for a server that is away.
    noteContact(response.status !== 502 && response.status !== 504);
  },
  onError({ request }) {
    if (!request.signal.aborted) noteContact(false);
  },
});

const reachable = createStore(true);
let probe: ReturnType<typeof setInterval> | undefined;

/** While the server is away, keeps asking for it. When it is back, loads again whatever had failed. */
function noteContact(answered: boolean) {
  if (answered === reachable.get()) return;
  reachable.set(answered);
  clearInterval(probe);
  if (answered) void queryClient.invalidateQueries({ predicate: ({ state }) => state.status === "error" });
  else probe = setInterval(checkAccount, 2000);
}

export const useReachable = () => useSyncExternalStore(reachable.subscribe, reachable.get);

/** Loads again every query whose key begins with "runs". */
export const refreshRuns = () => void queryClient.invalidateQueries({ queryKey: ["runs"] });

/** Finds out whether the login has ended. */
export const checkAccount = () => void queryClient.invalidateQueries({ queryKey: ACCOUNT });

export const useAccount = () => useQuery({ queryKey: ACCOUNT, queryFn: () => unwrap(api.GET("/api/v1/account/")) });

export const useCatalog = () =>
  useQuery({ queryKey: ["catalog"], queryFn: () => unwrap(api.GET("/api/v1/catalog/")), staleTime: Infinity });

const cursorOf = ({ next }: { next?: string | null }) =>
  (next && new URL(next).searchParams.get("cursor")) || undefined;

export const useDispatchProfiles = () =>
  useQuery({
    queryKey: ["dispatch-profiles"],
    async queryFn() {
      const profiles: DispatchProfile[] = [];
      let cursor: string | undefined;
      do {
        const page = await unwrap(api.GET("/api/v1/dispatch-profiles/", { params: { query: { cursor } } }));
        profiles.push(...page.results);
        cursor = cursorOf(page);
      } while (cursor);
      return profiles.toSorted((one, other) => one.name.localeCompare(other.name));
    },
  });

export const useRuns = () =>
  useInfiniteQuery({
    queryKey: ["runs"],
    queryFn: ({ pageParam: cursor }) => unwrap(api.GET("/api/v1/runs/", { params: { query: { cursor } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: cursorOf,
    refetchInterval: ({ state }) => (state.data?.pages.every((page) => page.results.every(hasEnded)) ? 5000 : 1500),
  });

/** The run and its thinned curves as they stand now. A socket takes it from there. */
export const useRunHistory = (id: number) =>
  useQuery({
    queryKey: ["history", id],
    async queryFn() {
      const params = { path: { id } };
      const run = await unwrap(api.GET("/api/v1/runs/{id}/", { params }));
      return { run, metrics: await unwrap(api.GET("/api/v1/runs/{id}/metrics/", { params })) };
    },
    staleTime: Infinity,
    gcTime: 0,
  });

export const useNewestSamples = (run: Run) =>
  useQuery({
    queryKey: ["samples", run.id, run.epoch, hasEnded(run)],
    async queryFn() {
      // Two reports back, because a report may be stored a moment before its samples.
      const params = { path: { id: run.id }, query: { after: Math.max(0, run.seq - 2) } };
      return (await unwrap(api.GET("/api/v1/runs/{id}/samples/", { params }))).results.at(-1) ?? null;
    },
    placeholderData: keepPreviousData,
    refetchInterval: hasEnded(run) ? false : 3000,
  });

export const useCancel = (id: number) =>
  useMutation({ mutationFn: () => unwrap(api.POST("/api/v1/runs/{id}/cancel/", { params: { path: { id } } })) });

export const useSubmit = () =>
  useMutation({
    mutationFn({ spec, uploads }: { spec: string; uploads: Uploads }) {
      const form = new FormData();
      form.set("spec", spec);
      for (const [field, files] of Object.entries(uploads)) {
        for (const file of files) form.append(field === "code" ? "code" : "dataset", file);
      }
      return unwrap(api.POST("/api/v1/experiments/", { body: { spec }, bodySerializer: () => form }));
    },
  });
