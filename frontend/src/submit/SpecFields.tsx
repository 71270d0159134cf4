import { isMap } from "yaml";

import type { DispatchProfile, Problem } from "../api/types";
import { formatAlgorithm } from "../format";
import { Field } from "./Field";
import { isEditable, parseSpec, readValue, withSeeds, withValue } from "./specText";

const COMPILE = { "": "If it pays off", true: "Always", false: "Never" };

interface Props {
  text: string;
  onChange: (text: string) => void;
  onFiles: (files: File[]) => void;
  algorithms: string[];
  profiles: DispatchProfile[];
  problems: Problem[];
}

/** The commonest settings, as a view of the spec's text. */
export function SpecFields({ text, onChange, onFiles, algorithms, profiles, problems }: Props) {
  const spec = parseSpec(text);
  const problemsAt = (...paths: string[]) =>
    problems
      .filter((problem) => paths.some((path) => `${problem.path}.`.startsWith(`${path}.`)))
      .map((problem) => problem.message);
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
  function chooseFiles(files: File[]) {
    const names = files.map((file) => file.name);
    onFiles(files);
    onChange(withValue(text, "code", names));
  }
  return (
    <fieldset className="fields" disabled={!isEditable(spec)} aria-label="Settings">
      <Field label="Name" {...bind("name")} placeholder="Algorithm and env" />
      <Field
        label="Algorithm"
        {...bind("algorithm")}
        options={Object.fromEntries(algorithms.map((name) => [name, formatAlgorithm(name)]))}
      />
      <Field label="Environment" {...bind("env")} placeholder="A Gymnasium id" />
      <Field label="Stop after env steps" {...bind("stop.env_steps")} placeholder="No limit" />
      <Field label="Stop at return" {...bind("stop.episode_return")} placeholder="No target" />
      <Field
        label="Seeds, one run each"
        placeholder="0"
        value={readValue(spec, "seeds") || readValue(spec, "seed")}
        onChange={(seeds) => onChange(withSeeds(text, seeds))}
        problems={problemsAt("seed", "seeds")}
      />
      <Field label="Compile the update" {...bind("compile")} options={COMPILE} />
      <Field label="Learners" {...bind("workers.learners")} placeholder="1" />
      <Field label="Rollout workers" {...bind("workers.rollout")} placeholder="The algorithm's default" />
      <Field
        label="Dispatch profile"
        {...bind("dispatch")}
        {...(isMap(spec.get("dispatch")) && { value: "Recipes in the spec" })}
        options={dispatchOptions}
      />
      <div className="field">
        <label htmlFor="code">Your own envs and wrappers</label>
        <input id="code" type="file" accept=".py" multiple onChange={(e) => chooseFiles([...(e.target.files ?? [])])} />
      </div>
    </fieldset>
  );
}
