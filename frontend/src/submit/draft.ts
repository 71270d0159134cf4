import { createContext, use, useMemo, useRef, useState } from "react";
import type { Document } from "yaml";

import type { Problem, Uploads } from "../api/types";
import { isEditable, parseSpec, printSpec } from "./specText";

/** The spec that is being written. Its text is the only truth, and every field is a view of it. */
export function useDraft(initial: string) {
  const [text, setText] = useState(initial);
  const [uploads, setUploads] = useState<Uploads>({});
  const spec = useMemo(() => parseSpec(text), [text]);
  const last = useRef<{ field?: string; before: string; after: string }>(null);

  /** Edits in a row by one `field` start from the same text, so a key that is cleared and typed again stays put. */
  function edit(change: (spec: Document) => void, field?: string) {
    const again = field !== undefined && last.current?.field === field && last.current.after === text;
    const before = again ? last.current!.before : text;
    const changed = parseSpec(before);
    change(changed);
    last.current = { field, before, after: printSpec(changed) };
    setText(last.current.after);
  }

  return { text, setText, spec, editable: isEditable(spec), edit, uploads, setUploads };
}

export type Draft = ReturnType<typeof useDraft> & { problems: Problem[] };

export const DraftContext = createContext<Draft | null>(null);

export function useForm() {
  const draft = use(DraftContext)!;
  const problemsUnder = (path: string) => draft.problems.filter((one) => `${one.path}.`.startsWith(`${path}.`));
  return {
    ...draft,
    problemsUnder,
    problemsAt: (...paths: string[]) => paths.flatMap(problemsUnder).map(({ message }) => message),
  };
}
