import type { Values } from "../../charts/drawing";

/**
 * Means of the neighbours on both sides, so that the curve does not lag. A neighbour's weight falls by e for each
 * `width` reports of distance, and grows with the stretch that it stands for, so thinned and live points smooth alike.
 */
export function smooth(seq: number[], values: Values, width: number): Values {
  const order = [...seq.keys()];
  const weights = order.map((at) =>
    values[at] === null ? 0 : (seq[at + 1] ?? seq[at]! + 1) - (seq[at - 1] ?? seq[at]! - 1),
  );
  const [sums, totals] = [order.map((at) => weights[at]! * (values[at] ?? 0)), [...weights]];
  for (const pass of [order, order.toReversed()]) {
    let [sum, total, last] = [0, 0, pass[0]!];
    for (const at of pass) {
      const decay = Math.exp(-Math.abs(seq[at]! - seq[last]!) / width);
      [sum, total, last] = [sum * decay, total * decay, at];
      sums[at]! += sum;
      totals[at]! += total;
      sum += weights[at]! * (values[at] ?? 0);
      total += weights[at]!;
    }
  }
  return values.map((value, at) => (value === null ? null : sums[at]! / totals[at]!));
}
