import { formatKey } from "../format";
import { useForm } from "./draft";
import { pathOf, type Setting } from "./formSchema";
import { SettingInput, type SettingInputProps } from "./SettingInput";
import { nodeOf, readValue, removeNode, setNode } from "./specText";

interface Props extends Partial<SettingInputProps> {
  setting: Setting;
  /** Whether its section stays when this was the last key in it. */
  keepSection?: boolean;
}

/** A setting's input, tied to its place in the spec. */
export function SettingField({ setting, keepSection, ...overrides }: Props) {
  const { spec, edit, problemsAt } = useForm();
  const { keys, notation } = setting;
  const write = (text: string) =>
    edit(
      (next) => (text.trim() ? setNode(next, keys, nodeOf(text, notation)) : removeNode(next, keys, keepSection)),
      pathOf(setting),
    );
  return (
    <SettingInput
      setting={setting}
      value={readValue(spec, keys, notation)}
      onChange={write}
      problems={problemsAt(pathOf(setting))}
      {...overrides}
    />
  );
}

/** The fields of a setting, or of all the settings in a section. */
export function SettingFields({ setting, keepSection }: Props) {
  const { spec, edit, problemsAt } = useForm();
  const { keys, inner, optional, help } = setting;
  if (!inner || setting.notation === "list") return <SettingField {...{ setting, keepSection }} />;
  const on = !optional || !["", "null", "false"].includes(readValue(spec, keys));
  const toggle = () => edit((next) => (on ? removeNode(next, keys) : setNode(next, keys, nodeOf("{}"))));
  return (
    <>
      {optional && (
        <label className="switch">
          <input type="checkbox" checked={on} onChange={toggle} />
          <span>
            {formatKey(String(keys.at(-1)))} <small>{help}</small>
            <span className="problem"> {problemsAt(pathOf(setting)).join(" ")}</span>
          </span>
        </label>
      )}
      {on && inner.map((one) => <SettingFields key={pathOf(one)} setting={one} keepSection={optional} />)}
    </>
  );
}
