import "./diagnoses.css";

import { CircleCheck } from "lucide-react";

import { Pending } from "../../components/Pending";
import { Placard } from "../../components/Placard";
import { formatNumber } from "../../format";
import { termsOf } from "../../terms";
import { MetricChart } from "../curves/MetricChart";
import { useViewing } from "../curves/useViewing";
import type { LiveRun } from "../live/liveRun";
import { convert, workerMetric } from "../live/series";
import { useDiagnoses } from "../queries";
import { BusyRanks } from "./BusyRanks";
import { Remedy } from "./Remedy";
import { SEVERITIES } from "./severity";

export function DiagnosesView({ run, curves }: LiveRun) {
  const viewing = useViewing(run, curves);
  const diagnoses = useDiagnoses(run);
  if (!diagnoses.data) return <Pending query={diagnoses} />;
  if (diagnoses.data.results.length === 0) {
    return (
      <Placard title={run.seq ? "Nothing looks wrong" : "Nothing to judge yet"} icon={CircleCheck}>
        <p>
          The run is checked for entropy collapse, diverging values, a critic that explains nothing, stale or
          over-reused data, a straggling rank, groups with no signal and truncated completions.
        </p>
      </Placard>
    );
  }
  const terms = termsOf(run);
  return (
    <div className="stack">
      {diagnoses.data.results.map((diagnosis) => {
        const { code, title, evidence, severity, since_seq: seq } = diagnosis;
        const { tone, label, Icon } = SEVERITIES[severity];
        const [role, rank] = workerMetric(diagnosis.metrics[0] ?? "") ?? [];
        const metrics = [...new Set([...diagnosis.metrics, role ? "time/steps_per_second" : terms.metric])].filter(
          (metric) => metric in curves,
        );
        return (
          <article key={code} className={`card diagnosis ${tone}`} aria-label={title}>
            <div>
              <p className="severity">
                <Icon /> {label}
                <small>
                  since {formatNumber(Math.round(convert(curves, seq, "seq", "env_steps")))} {terms.step}s
                </small>
              </p>
              <h2>{title}</h2>
              <p>{evidence}</p>
              <Remedy run={run} diagnosis={diagnosis} />
            </div>
            <div className="evidence">
              {role && <BusyRanks run={run} role={role} rank={Number(rank)} />}
              {metrics.slice(0, 2).map((metric) => (
                <MetricChart key={metric} viewing={viewing} metric={metric} mark={{ seq, label: "from here" }} />
              ))}
            </div>
          </article>
        );
      })}
    </div>
  );
}
