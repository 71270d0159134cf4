import { type ChangeEvent, useState } from "react";

import { ApiError } from "../api/client";
import type { Run } from "../api/types";
import { Dialog } from "../components/Dialog";
import { Field } from "../components/Field";
import { useEdit } from "./queries";

export function EditDialog({ run, onClose }: { run: Run; onClose: () => void }) {
  const edit = useEdit(run);
  const [draft, setDraft] = useState({
    name: run.name,
    tags: run.tags.join(", "),
    notes: run.notes,
    priority: `${run.priority}`,
  });
  const problems = edit.error instanceof ApiError ? edit.error.problems : [];
  const problemsOf = (field: string) =>
    problems.filter(({ path }) => path.startsWith(field)).map(({ message }) => message);
  const bound = (field: keyof typeof draft) => ({
    value: draft[field],
    onChange: (event: ChangeEvent<{ value: string }>) => setDraft({ ...draft, [field]: event.target.value }),
  });

  function save() {
    const tags = draft.tags.split(",").map((tag) => tag.trim());
    edit.mutate({ ...draft, tags: tags.filter(Boolean), priority: Number(draft.priority) }, { onSuccess: onClose });
  }

  return (
    <Dialog
      title="Edit this run"
      onClose={onClose}
      error={problems.length > 0 ? null : edit.error}
      action={{ label: "Save", run: save, disabled: edit.isPending }}
    >
      <Field label="Name" problems={problemsOf("name")}>
        {(control) => <input {...control} {...bound("name")} />}
      </Field>
      <Field label="Tags" help="With commas between them." problems={problemsOf("tags")}>
        {(control) => <input {...control} {...bound("tags")} />}
      </Field>
      <Field label="Notes" problems={problemsOf("notes")}>
        {(control) => <textarea {...control} {...bound("notes")} rows={5} />}
      </Field>
      <Field label="Priority" help="Queued runs with a higher one start first." problems={problemsOf("priority")}>
        {(control) => <input {...control} {...bound("priority")} type="number" required />}
      </Field>
    </Dialog>
  );
}
