import "./run.css";

import { Pending } from "../components/Pending";
import { useLiveRun } from "./live/useLiveRun";
import { Messages } from "./Messages";
import { RunHeader } from "./RunHeader";
import { RunViews } from "./RunViews";

export function RunPage({ id, tab = "" }: { id: number; tab?: string }) {
  const { history, live, connection } = useLiveRun(id);
  if (!live) return <Pending query={history} />;
  return (
    <div className="run-page">
      <RunHeader run={live.run} />
      <Messages run={live.run} connection={connection} />
      <RunViews live={live} tab={tab} />
    </div>
  );
}
