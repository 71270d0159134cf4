import { useCatalog } from "../api/queries";
import { hasEnded } from "../api/types";
import { Pending } from "../components/Pending";
import { isLanguage, termsOf } from "../terms";
import { ChartGroups } from "./ChartGroups";
import { explainer } from "./explanations";
import { Messages } from "./Messages";
import { HELD_OUT, Overview } from "./Overview";
import { RunHeader } from "./RunHeader";
import { SamplesPanel } from "./SamplesPanel";
import { SpecPanel } from "./SpecPanel";
import { Summary } from "./Summary";
import { useLiveRun } from "./useLiveRun";
import { WorkersPanel } from "./WorkersPanel";

export function RunPage({ id }: { id: number }) {
  const { history, live, connected } = useLiveRun(id);
  const explain = explainer(useCatalog().data?.metrics ?? {});
  if (!live) return <Pending query={history} />;
  const { run, curves } = live;
  const terms = termsOf(run);
  const others = Object.entries(curves).filter(([metric]) => metric !== terms.metric && metric !== HELD_OUT);
  return (
    <>
      <title>{`${run.name} · Paceline`}</title>
      <RunHeader run={run} />
      <Messages run={run} connected={connected} />
      <Summary run={run} />
      {(run.seq > 0 || !hasEnded(run)) && <Overview live={live} explain={explain} />}
      {isLanguage(run.algorithm) && <SamplesPanel run={run} />}
      <WorkersPanel run={run} />
      <ChartGroups curves={Object.fromEntries(others)} explain={explain} step={terms.step} />
      <SpecPanel spec={run.spec} />
    </>
  );
}
