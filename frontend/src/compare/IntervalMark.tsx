import type { ComparedGroup } from "../api/types";
import { seriesToken } from "../theme";

interface Props {
  final: ComparedGroup["final"];
  index: number;
  /** The scale that every row shares. */
  range: [number, number];
}

/** A setting's interval as a bar, its interquartile mean as a tick, and each seed as a dot. */
export function IntervalMark({ final: { iqm, low, high, scores }, index, range: [from, to] }: Props) {
  const place = (value: number) => `${to > from ? (100 * (value - from)) / (to - from) : 50}%`;
  return (
    <svg className="interval" color={`var(${seriesToken(index)})`} aria-hidden>
      <line className="track" x1="0" x2="100%" y1="12" y2="12" />
      {low !== null && high !== null && <line className="bar" x1={place(low)} x2={place(high)} y1="12" y2="12" />}
      {scores.map((score, at) => score !== null && <circle key={at} cx={place(score)} cy="12" r="2.5" />)}
      {iqm !== null && <line className="mean" x1={place(iqm)} x2={place(iqm)} y1="3" y2="21" />}
    </svg>
  );
}
