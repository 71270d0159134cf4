import type { Run } from "../api/types";
import { RecipeList } from "./RecipeList";
import { RoleCard } from "./RoleCard";
import { loadsByRole } from "./workers";

export function WorkersPanel({ run }: { run: Run }) {
  const roles = Object.entries(loadsByRole(run.worker_totals));
  if (roles.length === 0) return null;
  return (
    <section className="workers" aria-label="Workers">
      <h2>
        Workers <small>totals for the run so far</small>
      </h2>
      <div className="roles">
        {roles.map(([role, loads]) => (
          <RoleCard key={role} role={role} loads={loads}>
            {role === "learner" && <RecipeList run={run} />}
          </RoleCard>
        ))}
      </div>
    </section>
  );
}
