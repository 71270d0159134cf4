import { useCallback } from "react";
import { useSearchParams } from "wouter";
import { navigate } from "wouter/use-browser-location";

/** Sets several of the URL's parameters at once, without a step in the history. An empty value removes one. */
export function setUrlState(changes: Record<string, string>) {
  const search = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (value) search.set(name, value);
    else search.delete(name);
  }
  const query = search.toString().replaceAll("%2C", ",").replaceAll("%2F", "/");
  navigate(location.pathname + (query && `?${query}`), { replace: true });
}

/** State that lives in the URL's query. The fallback is left out of it, and stands for anything not in `allowed`. */
export function useUrlState<T extends string = string>(
  name: string,
  fallback: NoInfer<T>,
  allowed?: readonly T[],
): [T, (value: T) => void] {
  const [search] = useSearchParams();
  const given = search.get(name) as T | null;
  const set = useCallback((value: T) => setUrlState({ [name]: value === fallback ? "" : value }), [name, fallback]);
  return [given !== null && (allowed?.includes(given) ?? true) ? given : fallback, set];
}
