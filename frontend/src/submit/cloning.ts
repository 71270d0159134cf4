import { isScalar, stringify, visit } from "yaml";

import type { Catalog, Run } from "../api/types";
import { formatSetting, parseSetting } from "../settings";
import { isLanguage } from "../terms";
import { leavesOf, settingsOf } from "./formSchema";
import { nodeOf, parseSpec, printSpec, removeNode, setNode } from "./specText";

/** A spec that repeats a run, without the values that are defaults anyway. `changes` is JSON, by dotted key. */
export function cloneOf(run: Run, catalog: Catalog, changes: string): string {
  const { algorithm, env, model } = run.spec; // Named here so that they come first.
  const document = {
    ...{ name: "", algorithm, env, model },
    ...run.spec,
    name: run.name,
    ...(run.dispatch_profile && { dispatch: run.dispatch_profile }),
  };
  const spec = parseSpec(stringify(document));
  for (const setting of leavesOf(settingsOf(catalog, run.algorithm))) {
    const [section] = setting.keys;
    const value = setting.keys.reduce<unknown>((held, key) => Object(held)[key], document);
    // The default budget applies only where no limit is set, and GRPO's defaults depend on its variant.
    const fallback = section === "stop" ? null : setting.fallback;
    if (section === "params" && isLanguage(run.algorithm)) continue;
    if (formatSetting(value) === formatSetting(fallback)) removeNode(spec, setting.keys, section === "lora");
  }
  for (const [path, value] of Object.entries(Object(parseSetting(changes)))) {
    setNode(spec, path.split("."), nodeOf(formatSetting(value)));
  }
  visit(spec, { Seq: (_, list) => void (list.flow = list.items.every(isScalar)) });
  return printSpec(spec);
}
