import type { Run } from "../api/types";

/** What the user should know before reading the curves. */
export function Messages({ run, connected }: { run: Run; connected: boolean }) {
  const [cause, ...traceback] = run.reason.split("\n");
  const compiling =
    run.phase === "compiling" && "Compiling the update. The result is kept for later runs of this shape.";
  const notes = [...run.notices, run.status !== "failed" && run.reason, compiling].filter((note) => note !== false);
  return (
    <>
      {!connected && (
        <p className="banner warning" role="alert">
          The connection to the server was lost. This page will catch up when it is back.
        </p>
      )}
      {run.status === "failed" && (
        <section className="banner failure" role="alert">
          <strong>{cause}</strong>
          {traceback.length > 0 && <pre>{traceback.join("\n").trim()}</pre>}
        </section>
      )}
      {notes.filter(Boolean).map((note) => (
        <p className="banner" key={note}>
          {note}
        </p>
      ))}
    </>
  );
}
