import { useMemo, useState } from "react";

import type { Comparison } from "../api/types";
import { Chart } from "../charts/Chart";
import type { Drawing, Range } from "../charts/drawing";
import { saveCurves } from "./csv";
import type { Axis } from "./queries";

interface Props {
  comparison: Comparison;
  axis: Axis;
  /** What the runs call their steps. */
  steps: string;
  log: boolean;
}

export function Curves({ comparison, axis, steps, log }: Props) {
  const [range, setRange] = useState<Range | null>(null);
  const drawing = useMemo((): Drawing => {
    const lines = comparison.groups.map(({ label, x, iqm, low, high }) => {
      const end = iqm.findLastIndex((value) => value !== null) + 1; // So that the legend reads each line's last value.
      const [y, lows, highs] = [iqm.slice(0, end), low.slice(0, end), high.slice(0, end)];
      return { label, x: x.slice(0, end), y, band: { low: lows, high: highs } };
    });
    const xLabel = { env_steps: steps, updates: "Updates", seconds: "Training time" }[axis];
    return { lines, xLabel, duration: axis === "seconds", log, range };
  }, [comparison, axis, steps, log, range]);
  return (
    <Chart
      large
      title={comparison.key}
      drawing={drawing}
      onZoom={setRange}
      empty="None of these runs has reported this metric yet."
      caption="Each line is the interquartile mean of a setting's seeds, and its band is a 95% bootstrap interval."
      actions={
        <button aria-label="Save the curves as CSV" onClick={() => saveCurves(comparison, axis)}>
          CSV
        </button>
      }
    />
  );
}
