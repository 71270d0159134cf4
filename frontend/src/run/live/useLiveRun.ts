import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";

import { pathOf } from "../../actions/verbs";
import { api, unwrap } from "../../api/client";
import { checkAccount } from "../../api/queries";
import { apply, type LiveRun } from "./liveRun";
import { type Connection, followRun } from "./socket";

// After this many live reports the curves are fetched again, thinned, so that a long run does not fill the tab.
const REPORTS_PER_FETCH = 1500;

/** The run and its thinned curves as they stand now. */
const useHistory = (id: number) =>
  useQuery({
    queryKey: ["history", id],
    async queryFn() {
      const run = await unwrap(api.GET("/api/v1/runs/{id}/", pathOf({ id })));
      return { run, metrics: await unwrap(api.GET("/api/v1/runs/{id}/metrics/", pathOf({ id }))) };
    },
    staleTime: Infinity,
    gcTime: 0,
    structuralSharing: false,
  });

/** A run's history, and then whatever its socket says. An ended run is followed too, because it can be resumed. */
export function useLiveRun(id: number) {
  const history = useHistory(id);
  const [followed, setFollowed] = useState<LiveRun>();
  const [connection, setConnection] = useState<Connection>("open");
  const { data, refetch } = history;

  useEffect(() => {
    if (!data) return;
    let current: LiveRun = { run: data.run, curves: data.metrics.series };
    return followRun(id, data.metrics, {
      onMessages(messages) {
        setFollowed((current = messages.reduce(apply, current)));
        if (current.run.seq > data.metrics.seq + REPORTS_PER_FETCH) void refetch({ cancelRefetch: false });
      },
      onConnection(state) {
        setConnection(state);
        if (state !== "open") checkAccount(); // A browser is not told why a socket could not open.
      },
    });
  }, [id, data, refetch]);

  const live: LiveRun | undefined = followed ?? (data && { run: data.run, curves: data.metrics.series });
  return { history, connection, live };
}
