import { useCallback, useState } from "react";

import type { RunSummary } from "../api/types";

interface State {
  ids: number[];
  /** The row that was ticked last. */
  last?: number;
}

/** Which of the listed runs are ticked. A run that leaves the list is not acted on. */
export function useSelection(runs: RunSummary[]) {
  const [{ ids }, setState] = useState<State>({ ids: [] });
  const order = runs.map(({ id }) => id).join(); // A string, so that `toggle` outlives each refresh of the list.

  /** With `range`, every row since the last one ticked follows this one. */
  const toggle = useCallback(
    (id: number, range: boolean) =>
      setState(({ ids, last }) => {
        const listed = order.split(",").map(Number);
        const [from, to] = [listed.indexOf(range && last && listed.includes(last) ? last : id), listed.indexOf(id)];
        const span = listed.slice(Math.min(from, to), Math.max(from, to) + 1);
        return { ids: ids.includes(id) ? ids.filter((one) => !span.includes(one)) : [...ids, ...span], last: id };
      }),
    [order],
  );

  return {
    selected: runs.filter(({ id }) => ids.includes(id)),
    toggle,
    select: (chosen: RunSummary[]) => setState({ ids: chosen.map(({ id }) => id) }),
  };
}

export type Selection = ReturnType<typeof useSelection>;
