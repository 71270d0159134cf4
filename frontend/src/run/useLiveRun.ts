import { useEffect, useState } from "react";

import { checkAccount, useRunHistory } from "../api/queries";
import { apply, type LiveRun } from "./liveRun";
import { followRun } from "./socket";

// After this many live reports the curves are fetched again, thinned, so that a long run does not fill the tab.
const REPORTS_PER_FETCH = 3000;

export function useLiveRun(id: number) {
  const history = useRunHistory(id);
  const [live, setLive] = useState<LiveRun>();
  const [connected, setConnected] = useState(true);
  const { data, refetch } = history;

  useEffect(() => {
    if (!data) return;
    let current: LiveRun = { run: data.run, curves: data.metrics.series };
    return followRun(id, data.metrics, {
      onMessages(messages) {
        current = messages.reduce(apply, current);
        setLive(current);
        if (current.run.seq > data.metrics.seq + REPORTS_PER_FETCH) void refetch({ cancelRefetch: false });
      },
      onConnection(isConnected) {
        setConnected(isConnected);
        if (!isConnected) checkAccount(); // A browser is not told why a socket was refused.
      },
    });
  }, [id, data, refetch]);

  const shown: LiveRun | undefined = live ?? (data && { run: data.run, curves: data.metrics.series });
  return { history, connected, live: shown };
}
