import { ArrowRight, Copy, GitFork } from "lucide-react";
import { Link, useLocation } from "wouter";

import { useFork } from "../../actions/queries";
import { useAccount } from "../../api/queries";
import { type Diagnosis, maySubmit, type Run } from "../../api/types";
import { Button } from "../../components/Button";
import { flattenSettings, formatSetting } from "../../settings";

/** The setting to try, and two ways to try it. */
export function Remedy({ run, diagnosis }: { run: Run; diagnosis: Diagnosis }) {
  const { advice, setting, changes, forkable, severity } = diagnosis;
  const [, navigate] = useLocation();
  const fork = useFork(run);
  const allowed = maySubmit(useAccount().data);
  const settings = flattenSettings(run.spec);
  const keys = Object.keys(changes);
  const startFork = () => fork.mutate({ changes }, { onSuccess: ({ runs }) => navigate(`/runs/${runs[0]!.id}`) });
  return (
    <div className="remedy">
      <h3>What to try</h3>
      <p>{advice}</p>
      {(keys.length > 0 ? keys : [setting].filter(Boolean)).map((key) => (
        <p key={key} className="remedy-change">
          <code>{key}</code>
          {key in settings && <code className="muted">{formatSetting(settings[key])}</code>}
          {key in changes && (
            <>
              <ArrowRight aria-label="becomes" aria-hidden={false} role="img" />
              <b>
                <code>{formatSetting(changes[key])}</code>
              </b>
            </>
          )}
        </p>
      ))}
      {allowed && (
        <div className="actions">
          <Link
            className="button primary"
            href={`/new?clone=${run.id}&changes=${encodeURIComponent(JSON.stringify(changes))}`}
          >
            <Copy /> {keys.length > 0 ? "Start afresh with it" : "Clone and edit"}
          </Link>
          {/* After a critical fault the newest checkpoint is spoilt too. */}
          {forkable && severity !== "critical" && (
            <Button
              icon={GitFork}
              title="Go on from the newest checkpoint"
              disabled={fork.isPending}
              onClick={startFork}
            >
              {fork.isPending ? "Forking…" : "Fork with it"}
            </Button>
          )}
        </div>
      )}
      {fork.error && (
        <p className="problem" role="alert">
          {fork.error.message}
        </p>
      )}
    </div>
  );
}
