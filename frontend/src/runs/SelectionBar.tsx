import { ChartSpline, Download, Tag, X } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";

import { useVerbs } from "../actions/useVerbs";
import { CANCEL, DELETE, PAUSE, RESUME, targetsOf } from "../actions/verbs";
import { Button } from "../components/Button";
import { csvUrl } from "./filters";
import { TagDialog } from "./TagDialog";
import type { Selection } from "./useSelection";

/** What can be done to the ticked runs. A button that suits only some of them says how many. */
export function SelectionBar({ selection: { selected, select } }: { selection: Selection }) {
  const { start, confirmation, busy } = useVerbs();
  const [tagging, setTagging] = useState(false);
  if (selected.length === 0) return null;
  const ids = selected.map(({ id }) => id).join();
  const own = selected.filter((run) => run.may_change);
  const share = (count: number) => count < selected.length && <small>{count}</small>;
  return (
    <div className="selection-bar actions" role="group" aria-label="Selected runs">
      <Button variant="quiet" icon={X} label="Clear the selection" onClick={() => select([])} />
      <b>{selected.length} selected</b>
      <Link href={`/compare?runs=${ids}`} className="button primary">
        <ChartSpline /> Compare
      </Link>
      {own.length > 0 && (
        <Button variant="quiet" icon={Tag} onClick={() => setTagging(true)}>
          Tag {share(own.length)}
        </Button>
      )}
      {[PAUSE, RESUME, CANCEL, DELETE].map((verb) => {
        const count = targetsOf(verb, selected).length;
        return (
          count > 0 && (
            <Button
              key={verb.label}
              variant="quiet"
              icon={verb.icon}
              disabled={busy}
              onClick={() => start(verb, selected)}
            >
              {verb.label} {share(count)}
            </Button>
          )
        );
      })}
      <a className="button quiet" href={csvUrl({ ids })} download>
        <Download /> CSV
      </a>
      {confirmation}
      {tagging && <TagDialog runs={own} onClose={() => setTagging(false)} />}
    </div>
  );
}
