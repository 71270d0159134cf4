import { type FormEvent, useState } from "react";
import { useLocation } from "wouter";

import { ApiError } from "../api/client";
import { useCatalog, useDispatchProfiles, useSubmit } from "../api/queries";
import type { Catalog, Uploads } from "../api/types";
import { Pending } from "../components/Pending";
import { ExamplePicker } from "./ExamplePicker";
import { SpecFields } from "./SpecFields";

export function SubmitPage() {
  const catalog = useCatalog();
  return catalog.data ? <SubmitForm catalog={catalog.data} /> : <Pending query={catalog} />;
}

function SubmitForm({ catalog }: { catalog: Catalog }) {
  const [, navigate] = useLocation();
  const [text, setText] = useState(catalog.examples[0]?.text ?? "");
  const [uploads, setUploads] = useState<Uploads>({});
  const [picks, setPicks] = useState(0); // Only a new file input is an empty one.
  const submit = useSubmit();
  const profiles = useDispatchProfiles().data ?? [];
  const problems = submit.error instanceof ApiError ? submit.error.problems : [];

  function send(event: FormEvent) {
    event.preventDefault();
    submit.mutate(
      { spec: text, uploads },
      { onSuccess: ({ runs }) => navigate(runs.length === 1 ? `/runs/${runs[0]!.id}` : "/") },
    );
  }

  function pick(example: string) {
    setText(example);
    setUploads({});
    setPicks(picks + 1);
    submit.reset();
  }

  return (
    <form onSubmit={send}>
      <title>New experiment · Paceline</title>
      <header className="page-header">
        <div>
          <h1>New experiment</h1>
          <p>Start from an example. The fields and the spec follow each other.</p>
        </div>
      </header>
      <ExamplePicker examples={catalog.examples} text={text} onPick={pick} />
      <div className="card editor">
        <SpecFields
          key={picks}
          text={text}
          onChange={setText}
          onFiles={(files) => setUploads({ ...uploads, ...files })}
          algorithms={catalog.algorithms}
          profiles={profiles}
          problems={problems}
        />
        <div className="field source">
          <label htmlFor="spec">Spec, in YAML</label>
          <textarea id="spec" value={text} spellCheck={false} onChange={(event) => setText(event.target.value)} />
        </div>
        <footer>
          <div className="problem" role="alert">
            {submit.error?.message}
          </div>
          <button className="button primary" disabled={submit.isPending}>
            {submit.isPending ? "Checking the spec…" : "Start training"}
          </button>
        </footer>
      </div>
    </form>
  );
}
