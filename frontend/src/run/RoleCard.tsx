import type { ReactNode } from "react";

import { formatKey, formatShare } from "../format";
import { LoadTable } from "./LoadTable";
import { busyShare, type Load } from "./workers";

const TITLES: Record<string, string> = { learner: "Learners", rollout: "Rollout workers" };
const MOST_IN_ONE_TABLE = 12;

const mean = (values: number[]) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** The workers that do one job. Many are set in two tables side by side, on one scale. */
export function RoleCard({ role, loads, children }: { role: string; loads: Load[]; children: ReactNode }) {
  const title = TITLES[role] ?? formatKey(role);
  const tokens = loads.map((load) => load.tokens);
  const most = Math.max(...tokens);
  const tables = loads.length > MOST_IN_ONE_TABLE ? 2 : 1;
  const size = Math.ceil(loads.length / tables);
  return (
    <section className={tables > 1 ? "card role many" : "card role"} aria-label={title}>
      <header>
        <h3>
          {title} <small>{loads.length}</small>
        </h3>
        <p>
          {most > 0 && loads.length > 1 && (
            <span title="Tokens on the heaviest rank, above the mean">
              heaviest <b>+{formatShare(most / mean(tokens) - 1, 1)}</b>
            </span>
          )}
          <span>
            busy <b>{formatShare(mean(loads.map(busyShare)))}</b>
          </span>
        </p>
      </header>
      <div className="tables">
        {Array.from({ length: tables }, (_, index) => (
          <LoadTable key={index} loads={loads.slice(index * size, (index + 1) * size)} mostTokens={most} />
        ))}
      </div>
      {children}
    </section>
  );
}
