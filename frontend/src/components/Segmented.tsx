interface Props<T extends string> {
  label: string;
  /** Labels by value. */
  options: Record<T, string>;
  value: T;
  onChange: (value: T) => void;
}

/** A choice of one among a few. */
export function Segmented<T extends string>({ label, options, value, onChange }: Props<T>) {
  return (
    <div className="segmented" role="group" aria-label={label}>
      {(Object.keys(options) as T[]).map((option) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {options[option]}
        </button>
      ))}
    </div>
  );
}
