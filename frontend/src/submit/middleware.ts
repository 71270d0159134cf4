/** The buffer's stages in a spec. A stage is `{name: settings}`, or only its name. */

import { type Document, isMap, isSeq, type YAMLSeq } from "yaml";

import { formatSetting } from "../settings";
import type { Setting } from "./formSchema";
import { nodeAt, nodeOf, setNode } from "./specText";

export function nameOfStage(stage: unknown): string {
  if (isMap(stage)) return String(stage.items[0]?.key);
  return String(stage).includes(":") ? "custom" : String(stage);
}

/** The stages that apply: the spec's, or else the algorithm's own. */
export function stagesOf(spec: Document, setting: Setting): YAMLSeq {
  const given = nodeAt(spec, setting.keys);
  if (isSeq(given)) return given;
  return nodeOf(given ? String(given) : formatSetting(setting.fallback ?? []), "list") as YAMLSeq;
}

/** Writes the stages that apply into the spec, each as a mapping on a line of its own, and returns them to edit. */
export function spellOutStages(spec: Document, setting: Setting): YAMLSeq {
  const stages = stagesOf(spec, setting);
  if (stages !== nodeAt(spec, setting.keys)) setNode(spec, setting.keys, stages);
  stages.flow = false;
  stages.items = stages.items.map((stage) => (isMap(stage) ? stage : newStage(spec, nameOfStage(stage), stage)));
  for (const stage of stages.items) if (isMap(stage)) stage.flow = false;
  return stages;
}

/** A stage with no settings yet. One of the user's own has its `module:Name` in their place. */
export const newStage = (spec: Document, name: string, custom: unknown = "") =>
  spec.createNode({ [name]: name === "custom" ? custom : nodeOf("{}") });
