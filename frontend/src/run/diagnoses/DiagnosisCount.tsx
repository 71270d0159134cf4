import type { Run } from "../../api/types";
import { useDiagnoses } from "../queries";
import { SEVERITIES } from "./severity";

export function DiagnosisCount({ run }: { run: Run }) {
  const found = useDiagnoses(run).data?.results ?? [];
  return found[0] && <span className={`diagnosis-count ${SEVERITIES[found[0].severity].tone}`}>{found.length}</span>;
}
