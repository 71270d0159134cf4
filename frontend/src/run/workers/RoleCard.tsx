import { max, mean } from "d3-array";
import type { ReactNode } from "react";

import type { Report } from "../../api/types";
import { formatKey, formatShare } from "../../format";
import { Scroller } from "../Scroller";
import { busyShare, busyShares, type Load } from "./loads";
import { LoadTable } from "./LoadTable";

const TITLES: Record<string, string> = { learner: "Learners", rollout: "Rollout workers" };

interface Props {
  role: string;
  loads: Load[];
  reports: Report[];
  children: ReactNode;
}

/** The workers that do one job. */
export function RoleCard({ role, loads, reports, children }: Props) {
  const title = TITLES[role] ?? formatKey(role);
  const tokens = loads.map((load) => load.tokens);
  return (
    <section className="card role" aria-label={title}>
      <header className="card-header">
        <h2>
          {title} <small>{loads.length}</small>
        </h2>
        <p>
          Busy <b>{formatShare(mean(loads, busyShare)!)}</b> of the run
          {loads.length > 1 && max(tokens)! > 0 && (
            <>
              {" · "}heaviest rank <b>{formatShare(max(tokens)! / mean(tokens)! - 1, 1)}</b> above the mean
            </>
          )}
        </p>
      </header>
      <Scroller label={`Load by rank: ${title}`}>
        <LoadTable loads={loads} padded={role === "learner"} recent={(rank) => busyShares(reports, role, rank)} />
      </Scroller>
      {children}
    </section>
  );
}
