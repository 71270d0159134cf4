import "./runs.css";

import { FlaskConical, Plus, SearchX } from "lucide-react";
import { Link } from "wouter";

import { useAccount, useReachable } from "../api/queries";
import { maySubmit } from "../api/types";
import { Button } from "../components/Button";
import { Pending } from "../components/Pending";
import { Placard } from "../components/Placard";
import { useDebounced } from "../useDebounced";
import { ClusterPanel } from "./ClusterPanel";
import { FilterBar } from "./FilterBar";
import { clearFilters, useRunQuery } from "./filters";
import { useRuns } from "./queries";
import { RunTable } from "./RunTable";
import { SelectionBar } from "./SelectionBar";
import { useSelection } from "./useSelection";

export function RunListPage() {
  const { query, filtered } = useRunQuery();
  const search = useDebounced(query.search, 150);
  const list = useRuns({ ...query, search: query.search && search });
  const runs = list.data?.pages.flatMap((page) => page.results) ?? [];
  const selection = useSelection(runs);
  const reachable = useReachable();
  const submitter = maySubmit(useAccount().data);

  function body() {
    if (runs.length > 0) return <RunTable runs={runs} now={list.data!.pages[0]!.loadedAt} selection={selection} />;
    if (!list.data || list.isPlaceholderData) return <Pending query={list} />;
    return filtered ? (
      <Placard title="No run matches" icon={SearchX}>
        <Button onClick={clearFilters}>Clear the filters</Button>
      </Placard>
    ) : (
      <Placard title="No runs yet" icon={FlaskConical}>
        <p>
          {submitter
            ? "Start from an example, and watch an agent learn."
            : "Runs will appear here as they are submitted."}
        </p>
        {submitter && (
          <Link href="/new" className="button primary">
            Start from an example
          </Link>
        )}
      </Placard>
    );
  }

  return (
    <>
      <title>Experiments · Paceline</title>
      <header className="page-header">
        <h1>Experiments</h1>
        {submitter && (
          <Link href="/new" className="button primary">
            <Plus /> New experiment
          </Link>
        )}
      </header>
      {list.error && list.data && reachable && (
        <p className="banner warning" role="alert">
          {list.error.message} This list may be out of date.
        </p>
      )}
      <div className="stack">
        <ClusterPanel />
        <section className="card">
          <FilterBar query={query} />
          {body()}
        </section>
        {list.hasNextPage && (
          <Button className="more" disabled={list.isFetchingNextPage} onClick={() => list.fetchNextPage()}>
            Show more runs
          </Button>
        )}
      </div>
      <SelectionBar selection={selection} />
    </>
  );
}
