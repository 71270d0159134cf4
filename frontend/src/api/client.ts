import createClient from "openapi-fetch";

import type { paths } from "./schema";
import type { Problem } from "./types";

const READ_TIMEOUT_MS = 30_000;

/** A tunnel that has died may leave a request hanging, and the page would then be stale with no word of it. */
function impatientFetch(request: Request) {
  const limits = request.method === "GET" ? [AbortSignal.timeout(READ_TIMEOUT_MS)] : [];
  return fetch(request, { signal: AbortSignal.any([request.signal, ...limits]) });
}

export const api = createClient<paths>({ fetch: impatientFetch });

export class ApiError extends Error {
  readonly status: number;
  readonly problems: Problem[];

  constructor(response: Response, body: { detail?: string; problems?: Problem[] } | undefined) {
    super(body?.detail ?? `The server answered ${response.status} ${response.statusText}.`);
    this.status = response.status;
    this.problems = body?.problems ?? [];
  }
}

/** Returns the body of a good answer, and throws an error that a person can read for any other. */
export async function unwrap<T>(request: Promise<{ data?: T; error?: object; response: Response }>): Promise<T> {
  const { data, error, response } = await request.catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (!response.ok) throw new ApiError(response, error);
  return data as T;
}

export const cursorOf = ({ next }: { next?: string | null }) =>
  (next && new URL(next).searchParams.get("cursor")) || undefined;

/** The results of every page of a list. */
export async function allPages<T>(load: (cursor?: string) => Promise<{ next?: string | null; results: T[] }>) {
  const results: T[] = [];
  let cursor: string | undefined;
  do {
    const page = await load(cursor);
    results.push(...page.results);
    cursor = cursorOf(page);
  } while (cursor);
  return results;
}

/** Any failure as a list of problems. One that names no field has an empty path. */
export const problemsOf = (error: Error): Problem[] =>
  error instanceof ApiError && error.problems.length > 0 ? error.problems : [{ path: "", message: error.message }];
