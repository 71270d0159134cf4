import { useState } from "react";

import type { RunSummary } from "../api/types";
import { Dialog } from "../components/Dialog";
import { useAct } from "./queries";
import { nameRuns, targetsOf, type Verb } from "./verbs";

/** `start` applies a verb to the runs that it suits. Render `confirmation`, which asks first where harm can be done. */
export function useVerbs(onDone?: (verb: Verb, runs: RunSummary[]) => void) {
  const act = useAct();
  const [asking, setAsking] = useState<{ verb: Verb; runs: RunSummary[] }>();

  async function apply(verb: Verb, runs: RunSummary[]) {
    setAsking(undefined);
    const done = await act.mutateAsync({ verb, runs });
    if (done.length > 0) onDone?.(verb, done);
  }

  function start(verb: Verb, chosen: RunSummary[]) {
    const runs = targetsOf(verb, chosen);
    if (verb.warning) setAsking({ verb, runs });
    else void apply(verb, runs);
  }

  const confirmation = asking && (
    <Dialog
      title={`${asking.verb.label} ${nameRuns(asking.runs)}?`}
      onClose={() => setAsking(undefined)}
      closeLabel="Go back"
      action={{
        label: `Yes, ${asking.verb.label.toLowerCase()}`,
        danger: true,
        run: () => apply(asking.verb, asking.runs),
      }}
    >
      <p className="muted">{asking.verb.warning}</p>
    </Dialog>
  );
  return { start, confirmation, busy: act.isPending };
}
