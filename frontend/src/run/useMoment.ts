import { useUrlState } from "../useUrlState";

/** The report that a view looks back at, kept in the URL. Undefined follows the newest. */
export function useMoment(): [number | undefined, (seq: number | undefined) => void] {
  const [text, setText] = useUrlState("at", "");
  return [/^[1-9]\d{0,14}$/.test(text) ? Number(text) : undefined, (seq) => setText(`${seq ?? ""}`)];
}
