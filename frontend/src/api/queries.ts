import { QueryClient, useQuery } from "@tanstack/react-query";
import { useSyncExternalStore } from "react";

import { createStore } from "../store";
import { api, ApiError, unwrap } from "./client";
import type { Account } from "./types";

const ACCOUNT = ["account"];

export const queryClient: QueryClient = new QueryClient({
  defaultOptions: {
    // The server is often on this machine, so being offline says nothing about it.
    queries: { networkMode: "always", retry: (count, error) => !(error instanceof ApiError) && count < 1 },
    mutations: { networkMode: "always" },
  },
});

api.use({
  onRequest({ request }) {
    request.headers.set("X-CSRFToken", queryClient.getQueryData<Account>(ACCOUNT)?.csrf_token ?? "");
  },
  onResponse({ response, schemaPath }) {
    if (response.status === 401 && schemaPath !== "/api/v1/account/") checkAccount();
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

/** Null for a browser that is not signed in. */
async function loadAccount(): Promise<Account | null> {
  // The page that was just served says so itself, which saves asking a question that would be refused.
  const { dataset } = document.documentElement;
  if ("signedOut" in dataset && delete dataset.signedOut) return null;
  return unwrap(api.GET("/api/v1/account/")).catch((error: Error) => {
    if (error instanceof ApiError && error.status === 401) return null;
    throw error;
  });
}

export const useAccount = () => useQuery({ queryKey: ACCOUNT, queryFn: loadAccount, staleTime: 10_000 });

export const useCatalog = () =>
  useQuery({ queryKey: ["catalog"], queryFn: () => unwrap(api.GET("/api/v1/catalog/")), staleTime: Infinity });
