import { Link } from "wouter";

import { useRuns } from "../api/queries";
import { Pending } from "../components/Pending";
import { Placard } from "../components/Placard";
import { RunTable } from "./RunTable";

export function RunListPage() {
  const query = useRuns();
  if (!query.data) return <Pending query={query} />;
  const runs = query.data.pages.flatMap((page) => page.results);
  const count = (status: string) => runs.filter((run) => run.status === status).length;
  const submit = (
    <Link href="/new" className="button primary">
      New experiment
    </Link>
  );
  return (
    <>
      <title>Runs · Paceline</title>
      {runs.length === 0 ? (
        <Placard title="No runs yet">
          <p>Start from an example, and watch an agent learn within seconds.</p>
          {submit}
        </Placard>
      ) : (
        <>
          <header className="page-header">
            <div>
              <h1>Runs</h1>
              <p>
                {count("running")} running · {count("queued")} queued
              </p>
            </div>
            {submit}
          </header>
          {query.error && (
            <p className="banner warning" role="alert">
              {query.error.message} This list may be out of date.
            </p>
          )}
          <RunTable runs={runs} now={query.dataUpdatedAt} />
          {query.hasNextPage && (
            <button className="button more" disabled={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
              Show older runs
            </button>
          )}
        </>
      )}
    </>
  );
}
