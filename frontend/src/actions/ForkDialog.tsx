import { Plus, X } from "lucide-react";
import { useId, useState } from "react";
import { useLocation } from "wouter";

import type { RunSummary } from "../api/types";
import { Button } from "../components/Button";
import { Dialog } from "../components/Dialog";
import { Field } from "../components/Field";
import { formatCount } from "../format";
import { flattenSettings, formatSetting, parseSetting } from "../settings";
import { termsOf } from "../terms";
import { useFork, useForkSource } from "./queries";

interface Props {
  run: RunSummary;
  /** The checkpoint's name to offer first. Otherwise the newest. */
  checkpoint?: string;
  /** The dotted key to offer first. */
  setting?: string;
  onClose: () => void;
}

export function ForkDialog({ run, checkpoint: offered, setting = "params.learning_rate", onClose }: Props) {
  const [, navigate] = useLocation();
  const list = useId();
  const source = useForkSource(run);
  const fork = useFork(run);
  const [picked, setPicked] = useState(offered);
  const [rows, setRows] = useState([{ key: setting, value: "" }]);
  const checkpoints = source.data?.checkpoints ?? [];
  const checkpoint = picked ?? checkpoints[0]?.name;
  const settings = flattenSettings(source.data?.spec ?? {});
  const edit = (at: number, change: object) => setRows(rows.with(at, { ...rows[at]!, ...change }));

  function send() {
    const filled = rows.filter(({ value }) => value.trim());
    const changes = Object.fromEntries(filled.map(({ key, value }) => [key.trim(), parseSetting(value)]));
    fork.mutate({ checkpoint, changes }, { onSuccess: ({ runs }) => navigate(`/runs/${runs[0]!.id}`) });
  }

  return (
    <Dialog
      title="Fork this run"
      onClose={onClose}
      error={fork.error ?? source.error}
      action={{
        label: fork.isPending ? "Checking…" : "Start the fork",
        run: send,
        disabled: !checkpoint || fork.isPending,
      }}
    >
      <p className="muted">A new run goes on from a checkpoint, with other settings. This one is left as it is.</p>
      <Field label="Checkpoint" help={source.data && !checkpoint && "There is none yet. Pausing the run writes one."}>
        {(control) => (
          <select {...control} value={checkpoint ?? ""} onChange={(event) => setPicked(event.target.value)}>
            {checkpoints.map(({ name, env_steps }) => (
              <option key={name} value={name}>
                After {formatCount(env_steps)} {termsOf(run).step}s
              </option>
            ))}
          </select>
        )}
      </Field>
      <div className="field" role="group" aria-label="Changes">
        <b>Changes</b>
        {rows.map(({ key, value }, at) => (
          <div className="change" key={at}>
            <input
              className="input"
              aria-label="Setting"
              list={list}
              value={key}
              placeholder="Setting"
              onChange={(event) => edit(at, { key: event.target.value })}
            />
            <input
              className="input"
              aria-label="New value"
              value={value}
              placeholder={key in settings ? formatSetting(settings[key]) : "New value"}
              onChange={(event) => edit(at, { value: event.target.value })}
            />
            <Button variant="quiet" icon={X} label="Remove the change" onClick={() => setRows(rows.toSpliced(at, 1))} />
          </div>
        ))}
        <div>
          <Button variant="quiet" small icon={Plus} onClick={() => setRows([...rows, { key: "", value: "" }])}>
            Add a change
          </Button>
        </div>
        <datalist id={list}>
          {Object.keys(settings).map((key) => (
            <option key={key}>{key}</option>
          ))}
        </datalist>
      </div>
    </Dialog>
  );
}
