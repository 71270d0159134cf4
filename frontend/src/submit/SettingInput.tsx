import { Field } from "../components/Field";
import { formatKey } from "../format";
import { formatSetting } from "../settings";
import type { Setting } from "./formSchema";
import { TypedInput } from "./TypedInput";

export interface SettingInputProps {
  setting: Setting;
  value: string;
  onChange: (text: string) => void;
  problems: string[];
  label?: string;
  placeholder?: string;
  /** Names a choice. */
  format?: (choice: string) => string;
}

const nameChoice = (choice: string) => ({ true: "On", false: "Off" })[choice] ?? choice;

/** A setting's label, control and help. Left empty, it shows the default. */
export function SettingInput(props: SettingInputProps) {
  const { setting, value, onChange, problems, label, format = nameChoice } = props;
  const { choices, suggestions, fallback, notation } = setting;
  const shown = fallback === undefined || fallback === "" ? "" : formatSetting(fallback);
  const placeholder = props.placeholder ?? (notation === "list" ? shown.replace(/^\[(.+)]$/, "$1") : shown);
  return (
    <Field label={label ?? formatKey(String(setting.keys.at(-1)))} help={setting.help} problems={problems}>
      {(control) =>
        choices ? (
          <select {...control} value={value} data-unset={!value} onChange={(event) => onChange(event.target.value)}>
            {(placeholder || !value) && <option value="">{placeholder && `Default (${format(placeholder)})`}</option>}
            {[...new Set([...choices, value])].filter(Boolean).map((choice) => (
              <option key={choice} value={choice}>
                {format(choice)}
              </option>
            ))}
          </select>
        ) : (
          <>
            <TypedInput {...control} {...{ value, placeholder, onChange }} list={suggestions && `${control.id}-list`} />
            {suggestions && (
              <datalist id={`${control.id}-list`}>
                {suggestions.map((suggestion) => (
                  <option key={suggestion}>{suggestion}</option>
                ))}
              </datalist>
            )}
          </>
        )
      }
    </Field>
  );
}
