import "./run.css";

import { NotFound, Pending } from "../components/Pending";
import { useLiveRun } from "./live/useLiveRun";
import { Messages } from "./Messages";
import { RunHeader } from "./RunHeader";
import { RunViews } from "./RunViews";

export function RunPage({ id, tab = "" }: { id: number; tab?: string }) {
  const { history, live, connection } = useLiveRun(id);
  if (!live) return <Pending query={history} />;
  if (connection === "refused") return <NotFound reason="This run was deleted." />;
  return (
    <div className="run-page">
      <RunHeader run={live.run} />
      <Messages run={live.run} connected={connection === "open"} />
      <RunViews live={live} tab={tab} />
    </div>
  );
}
