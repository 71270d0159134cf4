import { useId, useState } from "react";

interface Props {
  label: string;
  value: string;
  onChange: (value: string) => void;
  problems: string[];
  placeholder?: string;
  /** Labels by value. With these, the field is a menu. */
  options?: Record<string, string>;
}

export function Field({ label, value, onChange, problems, placeholder, options }: Props) {
  const id = useId();
  // What is being typed, which the spec may tidy: "0, " is the seed 0.
  const [draft, setDraft] = useState<string>();
  const shared = { id, "aria-invalid": problems.length > 0, "aria-describedby": `${id}-problem` };
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {options ? (
        <select {...shared} value={value} onChange={(event) => onChange(event.target.value)}>
          {Object.entries({ ...options, [value]: options[value] ?? value }).map(([option, text]) => (
            <option key={option} value={option}>
              {text}
            </option>
          ))}
        </select>
      ) : (
        <input
          {...shared}
          value={draft ?? value}
          placeholder={placeholder}
          spellCheck={false}
          onBlur={() => setDraft(undefined)}
          onChange={(event) => {
            setDraft(event.target.value);
            onChange(event.target.value);
          }}
        />
      )}
      <p id={`${id}-problem`} className="problem">
        {problems.join(" ")}
      </p>
    </div>
  );
}
