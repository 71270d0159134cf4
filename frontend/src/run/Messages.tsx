import { Info } from "lucide-react";

import { useReachable } from "../api/queries";
import type { Run } from "../api/types";
import type { Connection } from "./live/socket";

const COMPILING = "Compiling the update. The result is kept for later runs of this shape.";

/** What the user should know before reading the curves. */
export function Messages({ run, connection }: { run: Run; connection: Connection }) {
  const reachable = useReachable(); // If not, the frame says so.
  const [cause, ...traceback] = run.reason.split("\n");
  const waiting = run.phase === "compiling" ? COMPILING : run.status !== "failed" && run.reason;
  return (
    <>
      {connection === "deleted" && (
        <p className="banner warning" role="alert">
          This run has been deleted.
        </p>
      )}
      {connection === "lost" && reachable && (
        <p className="banner warning" role="alert">
          The connection to the server was lost. This page will catch up when it is back.
        </p>
      )}
      {run.status === "failed" && (
        <section className="banner failure" role="alert">
          <strong>{cause}</strong>
          {traceback.length > 0 && (
            <details>
              <summary>Traceback</summary>
              <pre>{traceback.join("\n").trim()}</pre>
            </details>
          )}
        </section>
      )}
      {waiting && <p className="banner">{waiting}</p>}
      {[...new Set(run.notices)].map((notice) => (
        <p className="run-notice" key={notice}>
          <Info /> {notice}
        </p>
      ))}
    </>
  );
}
