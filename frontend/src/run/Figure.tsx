import type { CSSProperties } from "react";

interface Props {
  label: string;
  value: string;
  note?: string;
  style?: CSSProperties;
}

/** One named number, inside a <dl>. */
export function Figure({ label, value, note, style }: Props) {
  return (
    <div className="figure" style={style}>
      <dt>{label}</dt>
      <dd>
        {value} {note && <small>{note}</small>}
      </dd>
    </div>
  );
}
