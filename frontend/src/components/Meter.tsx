import type { RunSummary } from "../api/types";

interface Props {
  label: string;
  share: number;
  status?: RunSummary["status"];
}

export function Meter({ label, share, status = "running" }: Props) {
  return <progress className="meter" aria-label={label} value={share} data-status={status} />;
}
