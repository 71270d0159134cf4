import type { components } from "./schema";

type Schemas = components["schemas"];

export type Account = Schemas["Account"];
export type BufferStats = Schemas["BufferStats"];
export type Catalog = Schemas["Catalog"];
export type Checkpoint = Schemas["Checkpoint"];
export type Comparison = Schemas["Comparison"];
export type ComparedGroup = Comparison["groups"][number];
export type Diagnosis = Schemas["Diagnosis"];
export type DispatchProfile = Schemas["DispatchProfile"];
export type Example = Schemas["Example"];
export type Histogram = Schemas["Histogram"];
export type Metrics = Schemas["Metrics"];
export type Problem = Schemas["Problem"];
export type Report = Schemas["Report"];
export type Run = Schemas["Run"];
export type RunFile = Schemas["File"];
export type RunSummary = Schemas["RunSummary"];
export type SampleGroup = Schemas["SampleGroup"];
export type Series = Schemas["Series"];
export type Video = Schemas["Video"];

/** The files that go with a spec, by the field that names them. */
export type Uploads = Partial<Record<"code" | "dataset.path" | "dataset.held_out", File[]>>;

export type SocketMessage =
  | { type: "reports"; reports: Report[] }
  | { type: "buffer"; buffer: BufferStats }
  | { type: "status"; run: Run }
  | { type: "rewind"; after: number; epoch: number };

export const hasEnded = (run: RunSummary) => run.ended_at !== null;

/** Whether the run's figures may change without anybody's doing. */
export const isActive = (run: RunSummary) => run.status === "running" || run.status === "queued";

export const maySubmit = (account: Account | null | undefined) => account != null && account.role !== "viewer";
