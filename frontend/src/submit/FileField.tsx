import { useId } from "react";

interface Props {
  label: string;
  accept: string;
  multiple?: boolean;
  onChange: (files: File[]) => void;
  problems: string[];
}

export function FileField({ label, accept, multiple, onChange, problems }: Props) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input
        id={id}
        type="file"
        accept={accept}
        multiple={multiple}
        aria-describedby={`${id}-problem`}
        onChange={(event) => onChange([...(event.target.files ?? [])])}
      />
      <p id={`${id}-problem`} className="problem">
        {problems.join(" ")}
      </p>
    </div>
  );
}
