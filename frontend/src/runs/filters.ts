import { useSearchParams } from "wouter";

import type { paths } from "../api/schema";
import { setUrlState } from "../useUrlState";

export type RunQuery = NonNullable<paths["/api/v1/runs/"]["get"]["parameters"]["query"]>;

/** The page's URL and the API use the same names. */
const FILTERS = ["search", "status", "algorithm", "tag", "owner", "experiment"];

export const NEWEST_FIRST = "-created_at";

export function useRunQuery() {
  const [search] = useSearchParams();
  const given = [...search].filter(([name, value]) => value && [...FILTERS, "ordering"].includes(name));
  return { query: Object.fromEntries(given) as RunQuery, filtered: given.some(([name]) => FILTERS.includes(name)) };
}

export const clearFilters = () => setUrlState(Object.fromEntries(FILTERS.map((name) => [name, ""])));

export const csvUrl = (query: object) => `/api/v1/runs/export.csv?${new URLSearchParams(Object.entries(query))}`;
