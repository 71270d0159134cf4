import { ChartSpline } from "lucide-react";
import { Link } from "wouter";

import { Button } from "../components/Button";
import { Placard } from "../components/Placard";
import { formatRuns } from "../format";
import { useRecentExperiments } from "./queries";

export function NothingChosen({ onPick }: { onPick: () => void }) {
  const experiments = useRecentExperiments().data ?? [];
  return (
    <div className="stack">
      <Placard title="Choose what to compare" icon={ChartSpline}>
        <p>Runs that differ only in their seed become one curve, with a band that shows how far to trust it.</p>
        <Button variant="primary" onClick={onPick}>
          Choose runs
        </Button>
      </Placard>
      {experiments.length > 0 && <h2>Recent experiments</h2>}
      <div className="recent">
        {experiments.map(({ id, name, owner, run_count }) => (
          <Link key={id} href={`/compare?experiment=${id}`} className="card">
            <b>{name}</b>
            <small>
              Experiment {id} · {formatRuns(run_count)} · {owner}
            </small>
          </Link>
        ))}
      </div>
    </div>
  );
}
