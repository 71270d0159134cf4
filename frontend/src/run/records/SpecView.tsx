import "./records.css";

import { Download } from "lucide-react";
import { useMemo } from "react";
import { Link } from "wouter";
import { stringify } from "yaml";

import { download } from "../../download";
import type { Run } from "../../api/types";
import { Button } from "../../components/Button";
import { formatBytes } from "../../format";
import { formatSetting } from "../../settings";
import type { LiveRun } from "../live/liveRun";
import { Facts } from "./Facts";

const formatTime = (time: string | null) =>
  time && new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "medium" });

/** Sets the key of each line of YAML apart from its value. */
const highlighted = (yaml: string) =>
  yaml.split(/(^[\s-]*[\w.]+:(?=\s))/m).map((part, at) => (at % 2 ? <span key={at}>{part}</span> : part));

const FIRST_KEYS = ["name", "algorithm", "env", "model", "dataset", "rewards", "seed", "stop", "params", "network"];

const yamlOf = (spec: Run["spec"]) =>
  stringify({ ...Object.fromEntries(FIRST_KEYS.map((key) => [key, spec[key]])), ...spec });

function formatFact(key: string, value: unknown): string {
  if (key === "memory") return formatBytes(Number(value));
  return Array.isArray(value) ? value.map(formatSetting).join(", ") : formatSetting(value);
}

const described = (section: Record<string, unknown>) =>
  Object.fromEntries(Object.entries(section).map(([key, value]) => [key, formatFact(key, value)]));

export function SpecView({ run }: LiveRun) {
  const yaml = useMemo(() => yamlOf(run.spec), [run.spec]);
  const { hardware = {}, versions = {} } = run.environment as Record<string, Record<string, unknown>>;
  const about = {
    Experiment: (
      <Link className="link" href={`/?experiment=${run.experiment}`}>
        All runs of experiment {run.experiment}
      </Link>
    ),
    Owner: run.owner,
    Submitted: formatTime(run.created_at),
    Started: formatTime(run.started_at),
    Ended: formatTime(run.ended_at),
    Attempts: run.epoch,
    CPUs: run.cpus,
    GPUs: run.gpus,
    "Memory set aside": run.memory > 0 && formatBytes(run.memory),
    Update: run.weights_sha256 && (run.compiled ? "Compiled" : "Eager"),
    Reproducible: run.weights_sha256 && (run.reproducible ? "Yes, from its seed" : "No"),
    "Weights' SHA-256": run.weights_sha256 && <code>{run.weights_sha256}</code>,
  };
  return (
    <div className="run-records">
      <section className="card run-spec" aria-label="Spec">
        <header className="card-header">
          <h2>
            Spec <small>with every default filled in</small>
          </h2>
          <Button small icon={Download} onClick={() => download(`run-${run.id}.yaml`, new Blob([yaml]))}>
            YAML
          </Button>
        </header>
        <pre>{highlighted(yaml)}</pre>
      </section>
      <div className="stack">
        <Facts title="About this run" facts={about} />
        <Facts title="Hardware" facts={described(hardware)} />
        <Facts title="Versions" facts={described(versions)} />
      </div>
    </div>
  );
}
