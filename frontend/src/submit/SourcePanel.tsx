import { CircleCheck, Play } from "lucide-react";
import { useMemo } from "react";
import { type Document, isNode } from "yaml";

import { Button } from "../components/Button";
import { toast } from "../components/toast";
import { formatRuns } from "../format";
import { useForm } from "./draft";
import { OpenFileButton } from "./OpenFileButton";
import { YamlEditor } from "./YamlEditor";

interface Props {
  /** How many runs the spec makes, if it has passed its check. */
  runs: number | undefined;
  sending: boolean;
}

/** Where the spec says something at this dotted path, or at the nearest section above it. */
function offsetOf(spec: Document, path: string): number[] {
  const keys = path.split(".");
  const nodes = keys.map((_, depth) => spec.getIn(keys.slice(0, depth + 1), true));
  return nodes.findLast(isNode)?.range?.slice(0, 1) ?? [];
}

/** The spec as text, what is wrong with it, and the button that submits it. */
export function SourcePanel({ runs, sending }: Props) {
  const { text, setText, spec, problems } = useForm();
  const faults = useMemo(
    () => [...spec.errors.map(({ pos }) => pos[0]), ...problems.flatMap(({ path }) => offsetOf(spec, path))],
    [spec, problems],
  );
  return (
    <section className="card source" aria-label="Spec">
      <header className="card-header">
        <h2>Spec</h2>
        <OpenFileButton onOpen={setText} onError={toast} />
      </header>
      <YamlEditor text={text} onChange={setText} faults={faults} />
      <div className="verdict" role="alert">
        {problems.map(({ path, message }, at) => (
          <p key={at} className="problem">
            {path && <code>{path}: </code>}
            {message}
          </p>
        ))}
      </div>
      <footer>
        <p className="success" role="status">
          {runs !== undefined && problems.length === 0 && (
            <>
              <CircleCheck /> Makes {formatRuns(runs)}
            </>
          )}
        </p>
        <Button type="submit" variant="primary" icon={Play} disabled={sending}>
          {sending ? "Checking the spec…" : "Start training"}
        </Button>
      </footer>
    </section>
  );
}
