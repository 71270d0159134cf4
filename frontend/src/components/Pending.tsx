import { SearchX, TriangleAlert } from "lucide-react";
import { Link } from "wouter";

import { ApiError } from "../api/client";
import { Button } from "./Button";
import { Placard } from "./Placard";

export function Loading() {
  return (
    <div className="loading" role="status">
      <span className="visually-hidden">Loading…</span>
      <i />
      <i />
    </div>
  );
}

export function NotFound({ reason }: { reason: string }) {
  return (
    <Placard title="Nothing here" icon={SearchX}>
      <p>{reason}</p>
      <Link href="/" className="button">
        See all runs
      </Link>
    </Placard>
  );
}

/** Stands for a query that has no data yet: it is loading, or it has failed. */
export function Pending({ query }: { query: { error: Error | null; refetch: () => unknown } }) {
  const { error } = query;
  if (!error) return <Loading />;
  if (error instanceof ApiError && error.status === 404) return <NotFound reason={error.message} />;
  return (
    <Placard title="This could not be loaded" icon={TriangleAlert}>
      <p role="alert">{error.message}</p>
      <Button onClick={() => query.refetch()}>Try again</Button>
    </Placard>
  );
}
