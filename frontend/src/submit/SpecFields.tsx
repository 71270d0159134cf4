import { isMap } from "yaml";

import type { DispatchProfile, Problem, Uploads } from "../api/types";
import { formatAlgorithm } from "../format";
import { isLanguage } from "../terms";
import { Field } from "./Field";
import { FileField } from "./FileField";
import { isEditable, parseSpec, readValue, withDataset, withSeeds, withValue } from "./specText";

const COMPILE = { "": "If it pays off", true: "Always", false: "Never" };
const DATASETS = ".jsonl,.json,.parquet,.csv,.tsv";

interface Props {
  text: string;
  onChange: (text: string) => void;
  onFiles: (files: Uploads) => void;
  algorithms: string[];
  profiles: DispatchProfile[];
  problems: Problem[];
}

/** The commonest settings, as a view of the spec's text. */
export function SpecFields({ text, onChange, onFiles, algorithms, profiles, problems }: Props) {
  const spec = parseSpec(text);
  const language = isLanguage(readValue(spec, "algorithm"));
  const problemsAt = (...paths: string[]) =>
    problems
      .filter((problem) => paths.some((path) => `${problem.path}.`.startsWith(`${path}.`)))
      .map((problem) => problem.message);
  const heldOutProblems = problemsAt("dataset.held_out");
  const bind = (path: string) => ({
    value: readValue(spec, path),
    onChange: (value: string) => onChange(withValue(text, path, value)),
    problems: problemsAt(path),
  });
  const fallback = profiles.find((profile) => profile.is_default);
  const dispatchOptions = {
    "": fallback ? `The default (${fallback.name})` : "The default",
    ...Object.fromEntries(profiles.map(({ name }) => [name, name])),
  };
  function chooseCode(files: File[]) {
    const names = files.map((file) => file.name);
    onFiles({ code: files });
    onChange(withValue(text, "code", names));
  }
  const chooseDataset = (key: "path" | "held_out") => (files: File[]) => {
    onFiles({ [`dataset.${key}`]: files });
    onChange(withDataset(text, key, files[0]?.name ?? ""));
  };
  return (
    <fieldset className="fields" disabled={!isEditable(spec)} aria-label="Settings">
      <Field label="Name" {...bind("name")} placeholder={language ? "Algorithm and model" : "Algorithm and env"} />
      <Field
        label="Algorithm"
        {...bind("algorithm")}
        options={Object.fromEntries(algorithms.map((name) => [name, formatAlgorithm(name)]))}
      />
      {language && (
        <>
          <Field label="Model" {...bind("model")} placeholder="A Hugging Face id" />
          <FileField
            label="Dataset"
            accept={DATASETS}
            onChange={chooseDataset("path")}
            problems={problemsAt("dataset").filter((message) => !heldOutProblems.includes(message))}
          />
          <FileField
            label="Held-out prompts, if separate"
            accept={DATASETS}
            onChange={chooseDataset("held_out")}
            problems={heldOutProblems}
          />
          <Field label="Stop after iterations" {...bind("stop.iterations")} placeholder="No limit" />
        </>
      )}
      {!language && (
        <>
          <Field label="Environment" {...bind("env")} placeholder="A Gymnasium id" />
          <Field label="Stop after env steps" {...bind("stop.env_steps")} placeholder="No limit" />
          <Field label="Stop at return" {...bind("stop.episode_return")} placeholder="No target" />
        </>
      )}
      <Field
        label="Seeds, one run each"
        placeholder="0"
        value={readValue(spec, "seeds") || readValue(spec, "seed")}
        onChange={(seeds) => onChange(withSeeds(text, seeds))}
        problems={problemsAt("seed", "seeds")}
      />
      {!language && <Field label="Compile the update" {...bind("compile")} options={COMPILE} />}
      <Field label="Learners" {...bind("workers.learners")} placeholder="1" />
      <Field label="Rollout workers" {...bind("workers.rollout")} placeholder="The algorithm's default" />
      <Field
        label="Dispatch profile"
        {...bind("dispatch")}
        {...(isMap(spec.get("dispatch")) && { value: "Recipes in the spec" })}
        options={dispatchOptions}
      />
      <FileField
        label={language ? "Your own rewards" : "Your own envs and wrappers"}
        accept=".py"
        multiple
        onChange={chooseCode}
        problems={problemsAt("code")}
      />
    </fieldset>
  );
}
