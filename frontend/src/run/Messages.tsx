import { useReachable } from "../api/queries";
import type { Run } from "../api/types";

const COMPILING = "Compiling the update. The result is kept for later runs of this shape.";

/** What the user should know before reading the curves. */
export function Messages({ run, connected }: { run: Run; connected: boolean }) {
  const reachable = useReachable(); // If not, the frame says so.
  const [cause, ...traceback] = run.reason.split("\n");
  const notes = [...run.notices, run.status !== "failed" && run.reason, run.phase === "compiling" && COMPILING];
  return (
    <>
      {!connected && reachable && (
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
      {notes.some(Boolean) && (
        <div className="banner">{[...new Set(notes)].map((note) => note && <p key={note}>{note}</p>)}</div>
      )}
    </>
  );
}
