import { X } from "lucide-react";
import { useState } from "react";

import { useAct } from "../actions/queries";
import { nameRuns, retag } from "../actions/verbs";
import type { RunSummary } from "../api/types";
import { Dialog } from "../components/Dialog";
import { Field } from "../components/Field";
import { useTags } from "./queries";

/** Adds tags to all of the runs, and takes others off whichever have them. */
export function TagDialog({ runs, onClose }: { runs: RunSummary[]; onClose: () => void }) {
  const act = useAct();
  const known = useTags().data ?? [];
  const [typed, setTyped] = useState("");
  const [removed, setRemoved] = useState<string[]>([]);
  const held = [...new Set(runs.flatMap((run) => run.tags))].filter((tag) => !removed.includes(tag));
  const added = typed
    .split(",")
    .map((tag) => tag.trim())
    .filter(Boolean);
  return (
    <Dialog
      title={`Tag ${nameRuns(runs)}`}
      onClose={onClose}
      action={{
        label: "Save",
        disabled: act.isPending || added.length + removed.length === 0,
        run: () => act.mutate({ verb: retag(added, removed), runs }, { onSuccess: onClose }),
      }}
    >
      <Field label="Tags to add" help="With commas between.">
        {(control) => (
          <input {...control} list="known-tags" value={typed} onChange={(event) => setTyped(event.target.value)} />
        )}
      </Field>
      <datalist id="known-tags">
        {known.map(({ name }) => (
          <option key={name}>{name}</option>
        ))}
      </datalist>
      {held.length > 0 && (
        <div className="actions">
          {held.map((tag) => (
            <button
              key={tag}
              type="button"
              className="button small"
              aria-label={`Remove ${tag}`}
              onClick={() => setRemoved([...removed, tag])}
            >
              {tag} <X />
            </button>
          ))}
        </div>
      )}
    </Dialog>
  );
}
