import { Link } from "wouter";

import type { Run } from "../../api/types";
import { useDiagnoses } from "../queries";
import { SEVERITIES } from "./severity";

/** The gravest diagnosis in a line, so that the curve stays in sight. */
export function DiagnosisBanner({ run }: { run: Run }) {
  const [gravest, ...others] = useDiagnoses(run).data?.results ?? [];
  if (!gravest) return null;
  const { tone, Icon } = SEVERITIES[gravest.severity];
  return (
    <Link href={`/runs/${run.id}/diagnoses`} className={`banner diagnosis-banner ${tone}`}>
      <Icon />
      <strong>{gravest.title}</strong>
      <span className="wide-only">{gravest.evidence}</span>
      <u>{others.length > 0 ? `See all ${others.length + 1}` : "What to try"}</u>
    </Link>
  );
}
