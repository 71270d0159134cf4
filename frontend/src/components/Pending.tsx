import { Link } from "wouter";

import { ApiError } from "../api/client";
import { Placard } from "./Placard";

/** Stands for a query that has no data yet: it is loading, or it has failed. */
export function Pending({ query }: { query: { error: Error | null; refetch: () => unknown } }) {
  const { error } = query;
  if (!error) {
    return (
      <p className="loading" role="status">
        Loading…
      </p>
    );
  }
  if (error instanceof ApiError && error.status === 404) {
    return (
      <Placard title="Nothing here">
        <p>{error.message}</p>
        <Link href="/" className="button">
          See all runs
        </Link>
      </Placard>
    );
  }
  return (
    <Placard title="This page could not be loaded">
      <p role="alert">{error.message}</p>
      <button className="button" onClick={() => query.refetch()}>
        Try again
      </button>
    </Placard>
  );
}
