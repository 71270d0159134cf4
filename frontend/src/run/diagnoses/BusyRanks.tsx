import type { Run } from "../../api/types";
import { Meter } from "../../components/Meter";
import { formatShare } from "../../format";
import { Scroller } from "../Scroller";
import { busyShare, loadsByRole } from "../workers/loads";

/** One worker beside the others of its role, the busiest first. */
export function BusyRanks({ run, role, rank }: { run: Run; role: string; rank: number }) {
  const loads = (loadsByRole(run.worker_totals)[role] ?? []).toSorted(
    (one, other) => busyShare(other) - busyShare(one),
  );
  return (
    <figure className="card busy-ranks">
      <figcaption>Busy share of each rank</figcaption>
      <Scroller label="Ranks">
        {loads.map((load) => (
          <p key={load.rank}>
            <span>Rank {load.rank}</span>
            <Meter label="Busy" share={busyShare(load)} status={load.rank === rank ? "paused" : "running"} />
            <b>{formatShare(busyShare(load))}</b>
          </p>
        ))}
      </Scroller>
    </figure>
  );
}
