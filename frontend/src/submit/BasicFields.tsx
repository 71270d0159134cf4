import type { Catalog } from "../api/types";
import { AlgorithmField } from "./AlgorithmField";
import { useForm } from "./draft";
import { FileField } from "./FileField";
import { leavesOf, pathOf, type Setting } from "./formSchema";
import { SettingField } from "./SettingField";
import { readValue, setSeeds } from "./specText";

/** The settings that stand here, and so in no section below. */
export const BASICS = [
  "name",
  "algorithm",
  "env.id",
  "model",
  "rewards",
  "seed",
  "seeds",
  "code",
  "dataset.path",
  "dataset.held_out",
];

const DATASETS = ".jsonl,.json,.parquet,.csv,.tsv";
const ENVS = ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "Pendulum-v1", "HalfCheetah-v5", "ALE/Pong-v5"];

export function BasicFields({ catalog, settings }: { catalog: Catalog; settings: Setting[] }) {
  const { spec, edit, problems, problemsAt } = useForm();

  const at = Object.fromEntries(leavesOf(settings).map((setting) => [pathOf(setting), setting]));
  // Where a lone value stands for a section, the section's problems are that value's.
  const problemsOf = (section: string, key: string) => [
    ...problems.filter(({ path }) => path === section).map(({ message }) => message),
    ...problemsAt(`${section}.${key}`),
  ];
  return (
    <div className="fields basics">
      <SettingField setting={at.name!} />
      <AlgorithmField catalog={catalog} setting={at.algorithm!} />
      {at["env.id"] && (
        <SettingField
          label="Environment"
          setting={{ ...at["env.id"], suggestions: ENVS }}
          problems={problemsOf("env", "id")}
        />
      )}
      {at.model && <SettingField setting={at.model} />}
      <SettingField
        setting={{ ...at.seeds!, help: "One run for each, with commas between. Compare draws them as one curve." }}
        placeholder="0"
        value={readValue(spec, ["seeds"], "list") || readValue(spec, ["seed"])}
        onChange={(seeds) => edit((next) => setSeeds(next, seeds), "seeds")}
        problems={problemsAt("seed", "seeds")}
      />
      {at.rewards && (
        <>
          <FileField
            path="dataset.path"
            label="Dataset"
            accept={DATASETS}
            help={at["dataset.path"]?.help}
            problems={problemsOf("dataset", "path")}
          />
          <FileField
            path="dataset.held_out"
            label="Held-out prompts"
            accept={DATASETS}
            help={at["dataset.held_out"]?.help}
            problems={problemsAt("dataset.held_out")}
          />
          <SettingField setting={at.rewards} />
        </>
      )}
      {at.code && (
        <FileField
          path="code"
          label={at.rewards ? "Your own rewards" : "Your own envs and wrappers"}
          accept=".py"
          help={at.code.help}
          problems={problemsAt("code")}
        />
      )}
    </div>
  );
}
