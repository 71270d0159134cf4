import { useCatalog } from "../api/queries";
import { hasEnded } from "../api/types";
import { Pending } from "../components/Pending";
import { RETURN } from "../progress";
import { BufferPanel } from "./BufferPanel";
import { ChartCard } from "./ChartCard";
import { ChartGroups } from "./ChartGroups";
import { Messages } from "./Messages";
import { RunHeader } from "./RunHeader";
import { SpecPanel } from "./SpecPanel";
import { Summary } from "./Summary";
import { useLiveRun } from "./useLiveRun";
import { WorkersPanel } from "./WorkersPanel";

export function RunPage({ id }: { id: number }) {
  const { history, live, connected } = useLiveRun(id);
  const explanations = useCatalog().data?.metrics ?? {};
  if (!live) return <Pending query={history} />;
  const { run, curves, buffer } = live;
  const { [RETURN]: returns, ...others } = curves;
  return (
    <>
      <title>{`${run.name} · Paceline`}</title>
      <RunHeader run={run} />
      <Messages run={run} connected={connected} />
      <Summary run={run} />
      {(run.seq > 0 || !hasEnded(run)) && (
        <div className="overview">
          <ChartCard
            title="Episode return by env steps"
            metric={RETURN}
            series={returns}
            explanation={explanations[RETURN]}
            target={run.stop.episode_return}
            empty={hasEnded(run) ? "No episode ended." : "The curve begins when the first episode ends."}
          />
          {buffer && <BufferPanel buffer={buffer} />}
        </div>
      )}
      <WorkersPanel run={run} />
      <ChartGroups curves={others} explanations={explanations} />
      <SpecPanel spec={run.spec} />
    </>
  );
}
