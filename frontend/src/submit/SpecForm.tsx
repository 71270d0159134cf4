import { type ReactNode, useMemo } from "react";

import { useAccount } from "../api/queries";
import type { Catalog } from "../api/types";
import { formatKey } from "../format";
import { isLanguage } from "../terms";
import { BasicFields, BASICS } from "./BasicFields";
import { DispatchField } from "./DispatchField";
import { useForm } from "./draft";
import { canonicalAlgorithm, leavesOf, pathOf, type Setting, settingsOf, withoutCode } from "./formSchema";
import { FormSection } from "./FormSection";
import { MiddlewareBuilder } from "./MiddlewareBuilder";
import { SettingField, SettingFields } from "./SettingField";
import { nodeAt, readValue } from "./specText";
import { SweepBuilder } from "./SweepBuilder";

/** The top-level keys in each section. A key that is not listed gets a section under its own name. */
const SECTIONS: Record<string, string[]> = {
  Stop: ["stop"],
  Hyperparameters: ["params"],
  Buffer: ["buffer"],
  Sweep: ["sweep", "search"],
  Network: ["network"],
  Adapters: ["lora"],
  "Env options": ["env", "num_envs", "normalize"],
  "Dataset options": ["dataset"],
  Evaluation: ["evaluation"],
  Checkpoints: ["checkpoint"],
  "Your own parts": ["parts"],
  Resources: ["workers", "device", "threads", "compile", "precision", "dispatch"],
};
const SWEEPABLE = ["params", "network", "buffer", "normalize", "lora", "num_envs", "algorithm", "env", "model"];

function arrange(settings: Setting[]): [string, Setting[]][] {
  const beyondBasics = (setting: Setting) => !BASICS.includes(pathOf(setting));
  const rest = settings.filter(beyondBasics).map((one) => ({ ...one, inner: one.inner?.filter(beyondBasics) }));
  const unlisted = rest.map(pathOf).filter((key) => !Object.values(SECTIONS).flat().includes(key));
  return [...Object.entries(SECTIONS), ...unlisted.map((key) => [formatKey(key), [key]] as const)]
    .map(([title, keys]): [string, Setting[]] => [
      title,
      keys.flatMap((key) => rest.filter((one) => pathOf(one) === key)),
    ])
    .filter(([, members]) => leavesOf(members).length > 0);
}

export function SpecForm({ catalog }: { catalog: Catalog }) {
  const { spec, editable } = useForm();
  const algorithm = canonicalAlgorithm(catalog, readValue(spec, ["algorithm"]));
  const all = useMemo(() => settingsOf(catalog, algorithm), [catalog, algorithm]);
  const settings = useAccount().data?.may_run_code ? all : withoutCode(all);

  function summarise(members: Setting[]) {
    const given = leavesOf(members).filter(({ keys }) => nodeAt(spec, keys));
    return given.map(({ keys }) => `${keys.at(-1)} ${readValue(spec, keys)}`).join(" · ");
  }

  function fields(setting: Setting): ReactNode {
    const key = pathOf(setting);
    switch (key) {
      case "stop":
        // The default budget applies only to a spec that sets no limit at all.
        return setting
          .inner!.filter(({ keys }) => keys[1] !== "episode_return" || !isLanguage(algorithm ?? ""))
          .map((limit) => (
            <SettingField
              key={pathOf(limit)}
              setting={limit}
              placeholder={summarise([setting]) || !limit.fallback ? "No limit" : undefined}
            />
          ));
      case "buffer":
        return setting.inner!.map(fields);
      case "buffer.middleware":
        return <MiddlewareBuilder key={key} setting={setting} />;
      case "sweep": {
        const sweepable = SWEEPABLE.flatMap((top) => leavesOf(settings).filter(({ keys }) => keys[0] === top));
        return <SweepBuilder key={key} sweepable={sweepable} />;
      }
      case "search":
        return (spec.has("sweep") || spec.has("search")) && <SettingFields key={key} setting={setting} />;
      case "dispatch":
        return <DispatchField key={key} setting={setting} />;
      default:
        return <SettingFields key={key} setting={setting} />;
    }
  }

  return (
    <fieldset className="card spec-form" disabled={!editable} aria-label="Settings">
      <BasicFields catalog={catalog} settings={settings} />
      {arrange(settings).map(([title, members]) => (
        <FormSection
          key={title}
          title={title}
          summary={summarise(members) || (title === "Sweep" ? "None" : "Defaults")}
          paths={leavesOf(members).map(pathOf)}
          open={title === "Stop"}
        >
          {members.map(fields)}
        </FormSection>
      ))}
    </fieldset>
  );
}
