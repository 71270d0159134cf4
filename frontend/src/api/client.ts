import createClient from "openapi-fetch";

import type { paths } from "./schema";
import type { Problem } from "./types";

export const api = createClient<paths>();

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
