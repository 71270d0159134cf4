import { Import } from "lucide-react";
import { type FormEvent, useEffect, useMemo, useState } from "react";
import { useLocation } from "wouter";

import { problemsOf } from "../api/client";
import type { Catalog } from "../api/types";
import { Button } from "../components/Button";
import { useUrlState } from "../useUrlState";
import { DraftContext, useDraft } from "./draft";
import { ExamplePicker } from "./ExamplePicker";
import { ImportDialog } from "./ImportDialog";
import { useCheck, useSubmit } from "./queries";
import { SourcePanel } from "./SourcePanel";
import { SpecForm } from "./SpecForm";

interface Props {
  catalog: Catalog;
  /** The run that is being cloned, and its spec. */
  clone?: { id: number; text: string };
}

export function ExperimentForm({ catalog, clone }: Props) {
  const [, navigate] = useLocation();
  const [source, setSource] = useUrlState("from", "");
  const storageKey = `paceline-draft-${clone?.text ?? ""}`; // A draft outlives a reload, and a look at another page.
  const [initial] = useState(() => sessionStorage.getItem(storageKey) ?? clone?.text ?? catalog.examples[0]!.text);
  const draft = useDraft(initial);
  const { text, uploads } = draft;
  useEffect(() => sessionStorage.setItem(storageKey, text), [storageKey, text]);

  const check = useCheck(text);
  const submit = useSubmit();
  const refusal = submit.variables?.text === text && submit.variables.uploads === uploads ? submit.error : null;
  const problems = useMemo(() => (refusal ? problemsOf(refusal) : (check?.problems ?? [])), [refusal, check]);

  function startFrom(other: string) {
    draft.setText(other);
    draft.setUploads({});
    setSource("");
  }

  function send(event: FormEvent) {
    event.preventDefault();
    submit.mutate(
      { text, uploads },
      {
        onSuccess({ id, runs }) {
          sessionStorage.removeItem(storageKey);
          navigate(runs.length === 1 ? `/runs/${runs[0]!.id}` : `/?experiment=${id}`);
        },
      },
    );
  }

  return (
    <DraftContext value={{ ...draft, problems }}>
      <title>New experiment · Paceline</title>
      <header className="page-header">
        <div>
          <h1>New experiment</h1>
          <p>
            {clone ? `A copy of run ${clone.id}.` : "Start from an example."} The form and the YAML follow each other.
          </p>
        </div>
        <Button icon={Import} onClick={() => setSource("import")}>
          Import rl-zoo or RLlib
        </Button>
      </header>
      {!clone && <ExamplePicker examples={catalog.examples} text={text} onPick={startFrom} />}
      <form className="composer" onSubmit={send}>
        <SpecForm catalog={catalog} />
        <SourcePanel runs={check?.runs} sending={submit.isPending} />
      </form>
      {source === "import" && <ImportDialog onUse={startFrom} onClose={() => setSource("")} />}
    </DraftContext>
  );
}
