import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";

import { useForm } from "./draft";

interface Props {
  title: string;
  /** What the spec says here, in a line. */
  summary: string;
  /** The settings in it, whose problems open it. */
  paths: string[];
  open?: boolean;
  children: ReactNode;
}

export function FormSection({ title, summary, paths, open: openAtFirst = false, children }: Props) {
  const troubled = useForm().problemsAt(...paths).length > 0;
  const [open, setOpen] = useState(openAtFirst);
  return (
    <details className="form-section" open={open || troubled} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight />
        <h2>{title}</h2>
        <small className={troubled ? "problem" : undefined}>{troubled ? "Needs attention" : summary}</small>
      </summary>
      <div className="fields">{children}</div>
    </details>
  );
}
