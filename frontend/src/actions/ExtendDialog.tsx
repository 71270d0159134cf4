import { useState } from "react";

import type { RunSummary } from "../api/types";
import { Dialog } from "../components/Dialog";
import { Field } from "../components/Field";
import { formatNumber } from "../format";
import { parseSetting } from "../settings";
import { isLanguage, termsOf } from "../terms";
import { useExtend } from "./queries";

/** Resumes a finished run towards a later stop. It offers twice each budget that the run had. */
export function ExtendDialog({ run, onClose }: { run: RunSummary; onClose: () => void }) {
  const extend = useExtend(run);
  const twice = (budget: number | null) => (budget ? String(2 * budget) : "");
  const [stop, setStop] = useState({
    env_steps: twice(run.stop.env_steps),
    iterations: twice(run.stop.iterations),
    seconds: twice(run.stop.seconds),
    episode_return: "",
  });
  const limits = [
    ["env_steps", termsOf(run).steps, run.env_steps],
    ["iterations", "Iterations", run.iterations],
    ["seconds", "Seconds", run.train_seconds],
    ["episode_return", "Return", run.last_score],
  ] as const;

  function send() {
    const values = Object.entries(stop).map(([key, text]) => [key, parseSetting(text)]);
    extend.mutate(Object.fromEntries(values), { onSuccess: onClose });
  }

  return (
    <Dialog
      title="Train further"
      onClose={onClose}
      error={extend.error}
      action={{ label: "Resume", run: send, disabled: extend.isPending }}
    >
      <p className="muted">The run goes on from its last checkpoint until it meets one of these limits.</p>
      {limits.slice(0, isLanguage(run.algorithm) ? 3 : 4).map(([key, label, reached]) => (
        <Field key={key} label={label} help={`Now at ${formatNumber(reached)}.`}>
          {(control) => (
            <input
              {...control}
              value={stop[key]}
              placeholder="No limit"
              onChange={(event) => setStop({ ...stop, [key]: event.target.value })}
            />
          )}
        </Field>
      ))}
    </Dialog>
  );
}
