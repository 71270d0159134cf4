import { type ReactNode, useId } from "react";

export interface ControlProps {
  id: string;
  className: string;
  "aria-invalid": boolean;
  "aria-describedby": string;
}

interface Props {
  label: ReactNode;
  help?: ReactNode;
  problems?: string[];
  /** Draws the control, with the props that tie it to its label, help and problems. */
  children: (control: ControlProps) => ReactNode;
}

export function Field({ label, help, problems = [], children }: Props) {
  const id = useId();
  const invalid = problems.length > 0;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, className: "input", "aria-invalid": invalid, "aria-describedby": `${id}-note` })}
      <small id={`${id}-note`} className={invalid ? "problem" : undefined} hidden={!invalid && !help}>
        {invalid ? problems.join(" ") : help}
      </small>
    </div>
  );
}
