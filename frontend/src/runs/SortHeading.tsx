import { ArrowDown, ArrowUp } from "lucide-react";

import { useUrlState } from "../useUrlState";
import { NEWEST_FIRST } from "./filters";

interface Props {
  /** The order that a first click gives, such as `-best_score`. A second click reverses it. */
  first: string;
  className: string;
  children: string;
}

export function SortHeading({ first, className, children }: Props) {
  const [ordering, setOrdering] = useUrlState("ordering", NEWEST_FIRST);
  const reversed = first.startsWith("-") ? first.slice(1) : `-${first}`;
  const direction = ordering.startsWith("-") ? "descending" : "ascending";
  const active = ordering === first || ordering === reversed;
  return (
    <th className={className} aria-sort={active ? direction : undefined}>
      <button onClick={() => setOrdering(ordering === first ? reversed : first)}>
        {children}
        {active && (direction === "descending" ? <ArrowDown /> : <ArrowUp />)}
      </button>
    </th>
  );
}
