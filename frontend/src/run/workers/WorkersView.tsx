import "./workers.css";

import { Cpu } from "lucide-react";

import { Pending } from "../../components/Pending";
import { Placard } from "../../components/Placard";
import { ChartControls } from "../curves/ChartControls";
import { MetricChart } from "../curves/MetricChart";
import { useViewing } from "../curves/useViewing";
import type { LiveRun } from "../live/liveRun";
import { useRecentReports } from "../queries";
import { loadsByRole } from "./loads";
import { RecipeList } from "./RecipeList";
import { RoleCard } from "./RoleCard";
import { PHASES, TimeSplit } from "./TimeSplit";

/** The more workers there are, the larger a report is, and the fewer we ask for. */
const reportsToLoad = (metrics: number) => Math.max(10, Math.min(200, Math.floor(10_000 / (metrics || 1))));

export function WorkersView({ run, curves }: LiveRun) {
  const viewing = useViewing(run, curves);
  const recent = useRecentReports(run, reportsToLoad(Object.keys(run.metrics).length));
  const roles = loadsByRole(run.worker_totals);
  if (run.seq === 0) {
    return (
      <Placard title="No work reported" icon={Cpu}>
        <p>The workers' times come with the first report.</p>
      </Placard>
    );
  }
  if (!recent.data) return <Pending query={recent} />;
  const reports = recent.data.results;
  return (
    <>
      <div className="stack">
        <TimeSplit reports={reports} />
        {Object.entries(roles).map(([role, loads]) => (
          <RoleCard key={role} role={role} loads={loads} reports={reports}>
            {role === "learner" && <RecipeList run={run} />}
          </RoleCard>
        ))}
        {!roles.rollout && (
          <p className="muted">
            This run has no rollout workers, so it collects and learns in turn. Set <code>workers.rollout</code> to
            collect in several processes.
          </p>
        )}
      </div>
      <ChartControls run={run} />
      <div className="chart-pair">
        <MetricChart
          large
          viewing={viewing}
          title="Share of the time"
          metric="time/collect_share"
          together={PHASES}
          caption="Collecting includes waiting for rollout workers, and learning includes the buffer."
        />
        <MetricChart large viewing={viewing} title="Speed" metric="time/steps_per_second" />
      </div>
    </>
  );
}
