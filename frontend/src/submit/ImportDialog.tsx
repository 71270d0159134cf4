import { useState } from "react";

import { problemsOf } from "../api/client";
import { Dialog } from "../components/Dialog";
import { Field } from "../components/Field";
import { formatKey } from "../format";
import { OpenFileButton } from "./OpenFileButton";
import { type ImportRequest, useImport } from "./queries";

const TONES = { mapped: "success", no_effect: "neutral", unsupported: "failure" };

const unsupportedFirst = (one: { fate: string }, other: { fate: string }) =>
  Number(other.fate === "unsupported") - Number(one.fate === "unsupported");

/** Translates another library's configuration, and shows what became of each key before the spec is taken. */
export function ImportDialog({ onUse, onClose }: { onUse: (text: string) => void; onClose: () => void }) {
  const translate = useImport();
  const [request, setRequest] = useState<ImportRequest>({ text: "", env: "", algorithm: "", drop_unsupported: false });
  const [unreadable, setUnreadable] = useState<Error>();
  const result = translate.data;
  const problems = translate.error ? problemsOf(translate.error) : [];
  // The server names a missing choice by the command line's option.
  const problemsAt = (option: string) => problems.filter(({ path }) => path === option).map(({ message }) => message);
  const besideFields = problems.every(({ path }) => path.startsWith("--"));

  function change(changes: Partial<ImportRequest>) {
    setRequest({ ...request, ...changes });
    setUnreadable(undefined);
    translate.reset();
  }

  return (
    <Dialog
      title="Import from rl-zoo or RLlib"
      wide
      onClose={onClose}
      error={unreadable ?? (besideFields ? null : translate.error)}
      action={
        result
          ? { label: "Use this spec", run: () => onUse(result.yaml) }
          : { label: "Translate", run: () => translate.mutate(request), disabled: !request.text || translate.isPending }
      }
    >
      <div className="import-source">
        <Field label="Configuration">
          {(control) => (
            <textarea
              {...control}
              rows={result ? 4 : 10}
              value={request.text}
              spellCheck={false}
              placeholder="Paste a file of rl-zoo's hyperparameters, or an RLlib experiment."
              onChange={(event) => change({ text: event.target.value })}
            />
          )}
        </Field>
        <OpenFileButton onOpen={(text, filename) => change({ text, filename })} onError={setUnreadable} />
      </div>
      <div className="fields">
        <Field label="Environment" problems={problemsAt("--env")} help="Which entry to take, if the file has several.">
          {(control) => (
            <input {...control} value={request.env ?? ""} onChange={(event) => change({ env: event.target.value })} />
          )}
        </Field>
        <Field
          label="Algorithm"
          problems={problemsAt("--algorithm")}
          help="For rl-zoo, which names it only in the file's name."
        >
          {(control) => (
            <input
              {...control}
              value={request.algorithm ?? ""}
              onChange={(event) => change({ algorithm: event.target.value })}
            />
          )}
        </Field>
        <label className="switch">
          <input
            type="checkbox"
            checked={request.drop_unsupported}
            onChange={(event) => change({ drop_unsupported: event.target.checked })}
          />
          <span>
            Leave out unsupported keys <small>The run may then learn differently.</small>
          </span>
        </label>
      </div>
      {result && (
        <div role="region" className="card scroller key-account" aria-label="What became of each key" tabIndex={0}>
          <table className="table">
            <thead>
              <tr>
                <th>Key</th>
                <th>Fate</th>
                <th>Note</th>
              </tr>
            </thead>
            <tbody>
              {result.account.toSorted(unsupportedFirst).map(({ key, fate, note }, at) => (
                <tr key={at}>
                  <th scope="row">
                    <code>{key}</code>
                  </th>
                  <td>
                    <span className={`badge ${TONES[fate]}`}>{formatKey(fate)}</span>
                  </td>
                  <td className="muted">{note}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </Dialog>
  );
}
