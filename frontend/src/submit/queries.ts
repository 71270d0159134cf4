import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useRef } from "react";

import { allPages, api, ApiError, problemsOf, unwrap } from "../api/client";
import { refreshRuns } from "../api/queries";
import type { components } from "../api/schema";
import type { DispatchProfile, Problem, Uploads } from "../api/types";
import { useDebounced } from "../useDebounced";

export type ImportRequest = components["schemas"]["PeerConfigRequest"];

export interface Submission {
  text: string;
  uploads: Uploads;
}

/** Checks the text against the schema whenever the typing stops. */
export function useCheck(text: string) {
  const settled = useDebounced(text, 400);
  const { data } = useQuery({
    queryKey: ["check", settled],
    async queryFn(): Promise<{ runs?: number; problems: Problem[] }> {
      const yaml = { body: {}, bodySerializer: () => settled, headers: { "Content-Type": "application/yaml" } };
      try {
        return { runs: (await unwrap(api.POST("/api/v1/experiments/check/", yaml))).runs, problems: [] };
      } catch (error) {
        if (!(error instanceof ApiError) || error.status >= 500) throw error;
        return { problems: problemsOf(error) };
      }
    },
    placeholderData: keepPreviousData,
    staleTime: Infinity,
    gcTime: 0,
  });
  return data;
}

/** Submits a spec. The same one sent again, after an answer that was lost, has the same key and starts nothing more. */
export function useSubmit() {
  const last = useRef<Submission & { key: string }>(null);
  return useMutation({
    mutationFn({ text, uploads }: Submission) {
      if (last.current?.text !== text || last.current.uploads !== uploads) {
        // Not randomUUID, which a page in plain HTTP does not have.
        last.current = { text, uploads, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
      }
      const form = new FormData();
      form.set("spec", text);
      for (const [field, files] of Object.entries(uploads)) {
        for (const file of files) form.append(field === "code" ? "code" : "dataset", file);
      }
      const headers = { "Idempotency-Key": last.current.key };
      return unwrap(api.POST("/api/v1/experiments/", { headers, body: { spec: text }, bodySerializer: () => form }));
    },
    onSuccess: refreshRuns,
  });
}

export const useImport = () =>
  useMutation({
    mutationFn: (body: ImportRequest) => unwrap(api.POST("/api/v1/import/", { body })),
  });

export const useRunToClone = (id: number) =>
  useQuery({
    queryKey: ["clone", id],
    queryFn: () => unwrap(api.GET("/api/v1/runs/{id}/", { params: { path: { id } } })),
    staleTime: Infinity,
  });

export const useDispatchProfiles = () =>
  useQuery({
    queryKey: ["dispatch-profiles"],
    async queryFn() {
      const profiles: DispatchProfile[] = await allPages((cursor) =>
        unwrap(api.GET("/api/v1/dispatch-profiles/", { params: { query: { cursor } } })),
      );
      return profiles.toSorted((one, other) => one.name.localeCompare(other.name));
    },
  });
