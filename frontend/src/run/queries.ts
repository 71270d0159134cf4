/** What the run's views load beside the socket. */

import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";

import { pathOf } from "../actions/verbs";
import { api, unwrap } from "../api/client";
import { refreshRuns } from "../api/queries";
import type { Run } from "../api/types";
import { download } from "../download";
import { toast } from "../components/toast";
import type { Stretch } from "./live/series";

/** Options for a query that is asked every so often while the run trains, and once more at each change of status. */
const following = (run: Run, name: string, everyMs: number) => ({
  queryKey: ["run", run.id, name, run.epoch, run.status],
  refetchInterval: run.status === "running" && everyMs,
  placeholderData: keepPreviousData,
  gcTime: 0,
});

/** Options for a query about the past, which only a rewind changes. */
const past = (run: Run, ...key: unknown[]) => ({
  queryKey: ["run", run.id, run.epoch, ...key],
  placeholderData: keepPreviousData,
  staleTime: Infinity,
  gcTime: 30_000,
});

const asking = <Query>(run: Run, query: Query) => ({ params: { path: { id: run.id }, query } });

export const useDetail = (run: Run, stretch: Stretch | null) =>
  useQuery({
    ...past(run, "detail", stretch),
    queryFn: ({ signal }) =>
      unwrap(
        api.GET("/api/v1/runs/{id}/metrics/", {
          ...asking(run, { from_seq: stretch![0], to_seq: stretch![1] }),
          signal,
        }),
      ),
    enabled: stretch !== null,
  });

export const useRecentReports = (run: Run, limit: number) =>
  useQuery({
    ...following(run, "reports", 3000),
    queryFn: () =>
      unwrap(api.GET("/api/v1/runs/{id}/reports/", asking(run, { after: Math.max(0, run.seq - limit), limit }))),
  });

export const useBufferHistory = (run: Run) =>
  useQuery({
    ...following(run, "buffer-history", 3000),
    queryFn: () => unwrap(api.GET("/api/v1/runs/{id}/buffer/history/", pathOf(run))),
  });

export const useBufferAt = (run: Run, seq: number | undefined) =>
  useQuery({
    ...past(run, "buffer", seq),
    queryFn: ({ signal }) => unwrap(api.GET("/api/v1/runs/{id}/buffer/", { ...asking(run, { seq }), signal })),
    enabled: seq !== undefined,
  });

/** The samples of a report, or of the next one that has some. Without `seq`, the newest. */
export const useSamples = (run: Run, seq: number | undefined) =>
  useQuery({
    ...(seq === undefined ? following(run, "samples", 3000) : past(run, "samples", seq)),
    async queryFn({ signal }) {
      // Two reports back, because a report may be stored a moment before its samples.
      const query = seq === undefined ? { after: Math.max(0, run.seq - 2) } : { after: seq - 1, limit: 1 };
      return (
        (await unwrap(api.GET("/api/v1/runs/{id}/samples/", { ...asking(run, query), signal }))).results.at(-1) ?? null
      );
    },
  });

export const useVideos = (run: Run) =>
  useQuery({
    ...following(run, "videos", 0),
    queryFn: () => unwrap(api.GET("/api/v1/runs/{id}/videos/", pathOf(run))),
    refetchInterval: ({ state }) => (state.data?.pending ? 2000 : run.status === "running" && 5000),
  });

export const useDiagnoses = (run: Run) =>
  useQuery({
    ...following(run, "diagnoses", 5000),
    queryFn: () => unwrap(api.GET("/api/v1/runs/{id}/diagnoses/", pathOf(run))),
  });

export const useFiles = (run: Run) =>
  useQuery({
    ...following(run, "files", 5000),
    async queryFn() {
      const [checkpoints, files] = await Promise.all([
        unwrap(api.GET("/api/v1/runs/{id}/checkpoints/", pathOf(run))),
        unwrap(api.GET("/api/v1/runs/{id}/files/", pathOf(run))),
      ]);
      return { checkpoints: checkpoints.results, files: files.results };
    },
  });

const LOG_CHARACTERS = 200_000;

/** The end of the run's log. Each load asks only for what has been added. */
export const useLog = (run: Run) =>
  useQuery({
    queryKey: ["run", run.id, "log"],
    async queryFn({ client, queryKey }) {
      let log = client.getQueryData<{ text: string; offset: number; cut: boolean }>(queryKey) ?? {
        text: "",
        offset: 0,
        cut: false,
      };
      // The server keeps some megabytes, and sends a part at a time.
      for (let parts = 0; parts < 32; parts++) {
        const { text, offset } = await unwrap(api.GET("/api/v1/runs/{id}/logs/", asking(run, { after: log.offset })));
        const all = log.text + text;
        log = { text: all.slice(-LOG_CHARACTERS), offset, cut: log.cut || all.length > LOG_CHARACTERS };
        if (!text) break;
      }
      return log;
    },
    refetchInterval: run.status === "running" ? 2000 : 10_000,
    gcTime: 0,
  });

export const useEdit = (run: Run) =>
  useMutation({
    mutationFn: (body: Pick<Run, "name" | "tags" | "notes" | "priority">) =>
      unwrap(api.PATCH("/api/v1/runs/{id}/", { ...pathOf(run), body })),
    onSuccess: refreshRuns,
  });

export const useExport = (run: Run) =>
  useMutation({
    async mutationFn({ kind, best }: { kind: "onnx" | "pt2"; best: boolean }) {
      const params = { path: { id: run.id, kind }, query: { best } };
      const file = await unwrap(api.GET("/api/v1/runs/{id}/export/{kind}/", { params, parseAs: "blob" }));
      download(`run-${run.id}${best ? "-best" : ""}.${kind}`, file);
    },
    onError: (error) => toast(error),
  });
