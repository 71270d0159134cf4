import "./compare.css";

import { ListChecks } from "lucide-react";
import { useState } from "react";

import { isActive } from "../api/types";
import { Button } from "../components/Button";
import { NotFound, Pending } from "../components/Pending";
import { formatRuns } from "../format";
import { setUrlState, useUrlState } from "../useUrlState";
import { ComparedRuns } from "./ComparedRuns";
import { NothingChosen } from "./NothingChosen";
import { useComparedRuns } from "./queries";
import { RunPicker } from "./RunPicker";

export function ComparePage() {
  const [named] = useUrlState("runs", "");
  const [experiment] = useUrlState("experiment", "");
  const [picking, setPicking] = useState(false);
  const query = useComparedRuns(named ? { ids: named } : experiment ? { experiment } : undefined);
  const runs = named || experiment ? query.data : [];
  const ids = runs?.map(({ id }) => id) ?? [];
  const active = runs?.filter(isActive).length;
  const gone = named && !query.isPlaceholderData ? new Set(named.split(",")).size - ids.length : 0;

  function choose(chosen: number[]) {
    setUrlState({ runs: chosen.join(), experiment: "" });
    setPicking(false);
  }

  function body() {
    if (!named && !experiment) return <NothingChosen onPick={() => setPicking(true)} />;
    if (!runs) return <Pending query={query} />;
    if (runs.length === 0) return <NotFound reason="These runs do not exist, or have been deleted." />;
    return <ComparedRuns runs={runs} onRemove={(some) => choose(ids.filter((id) => !some.includes(id)))} />;
  }

  return (
    <>
      <title>Compare · Paceline</title>
      <header className="page-header">
        <div>
          <h1>Compare</h1>
          {ids.length > 0 && (
            <p>
              {formatRuns(ids.length)}
              {active ? ` · ${active} still to finish, followed live` : ""}
              {gone > 0 && ` · ${gone} not found`}
            </p>
          )}
        </div>
        {ids.length > 0 && (
          <Button icon={ListChecks} onClick={() => setPicking(true)}>
            Choose runs
          </Button>
        )}
      </header>
      {body()}
      {picking && <RunPicker chosen={ids} onChoose={choose} onClose={() => setPicking(false)} />}
    </>
  );
}
