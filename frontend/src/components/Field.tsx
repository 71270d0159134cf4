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

/** The server words a problem to follow its field's name: "is required." */
const asSentence = (problem: string) =>
  problem.replace(/^(?=(is|should|has|needs|lists|makes|holds|cannot) )/, "This ");

export function Field({ label, help, problems = [], children }: Props) {
  const id = useId();
  const invalid = problems.length > 0;
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, className: "input", "aria-invalid": invalid, "aria-describedby": `${id}-note` })}
      <small id={`${id}-note`} className={invalid ? "problem" : undefined} hidden={!invalid && !help}>
        {invalid ? problems.map(asSentence).join(" ") : help}
      </small>
    </div>
  );
}
