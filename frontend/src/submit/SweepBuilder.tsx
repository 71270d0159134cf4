import { X } from "lucide-react";
import { isMap } from "yaml";

import { Button } from "../components/Button";
import { Field } from "../components/Field";
import { formatSetting } from "../settings";
import { useForm } from "./draft";
import { pathOf, type Setting } from "./formSchema";
import { nodeAt, nodeOf, readValue, removeNode, setNode } from "./specText";
import { TypedInput } from "./TypedInput";

const KINDS = {
  "": "Each of these",
  choice: "Drawn from these",
  uniform: "Uniform from, to",
  log_uniform: "Log-uniform from, to",
  integer: "Integers from, to",
};

/** The keys that a sweep varies, and the values or the distribution of each. */
export function SweepBuilder({ sweepable }: { sweepable: Setting[] }) {
  const { spec, edit } = useForm();
  const sweep = nodeAt(spec, ["sweep"]);
  const swept = isMap(sweep) ? sweep.items.map((pair) => String(pair.key)) : [];

  function add(path: string) {
    const { keys, fallback, choices } = sweepable.find((setting) => pathOf(setting) === path)!;
    const values = choices?.join(", ") ?? (readValue(spec, keys) || formatSetting(fallback));
    edit((next) => setNode(next, ["sweep", path], nodeOf(`[${values}]`)));
  }

  return (
    <div className="builder">
      {swept.map((path) => (
        <Axis key={path} path={path} />
      ))}
      <select
        className="input"
        aria-label="Add a setting to the sweep"
        value=""
        onChange={(event) => add(event.target.value)}
      >
        <option value="">Add a setting to vary…</option>
        {sweepable
          .map(pathOf)
          .filter((path) => !swept.includes(path))
          .map((path) => (
            <option key={path}>{path}</option>
          ))}
      </select>
    </div>
  );
}

function Axis({ path }: { path: string }) {
  const { spec, edit, problemsAt } = useForm();
  const keys = ["sweep", path];
  const node = nodeAt(spec, keys);
  const kind = isMap(node) ? String(node.items[0]?.key ?? "") : "";
  const values = readValue(spec, kind ? [...keys, kind] : keys, "list").replace(/^\[]$/, "");

  const write = (newKind: string, text: string) =>
    edit((next) => {
      const list = nodeOf(`[${text}]`);
      setNode(next, keys, newKind ? next.createNode({ [newKind]: list }, { flow: true }) : list);
    });

  return (
    <Field label={<code>{path}</code>} problems={problemsAt(`sweep.${path}`, path)}>
      {(control) => (
        <div className="axis">
          <select
            className="input"
            aria-label="How values are chosen"
            value={kind}
            onChange={(event) => write(event.target.value, values)}
          >
            {Object.entries(KINDS).map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
          <TypedInput
            {...control}
            value={values}
            placeholder="Values, with commas between"
            onChange={(text) => write(kind, text)}
          />
          <Button
            variant="quiet"
            icon={X}
            label="Stop varying this"
            onClick={() => edit((next) => removeNode(next, keys))}
          />
        </div>
      )}
    </Field>
  );
}
