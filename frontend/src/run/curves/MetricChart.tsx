import { type ComponentProps, useMemo } from "react";

import { useCatalog } from "../../api/queries";
import { Chart } from "../../charts/Chart";
import type { Drawing } from "../../charts/drawing";
import { explain } from "./explanations";
import { smooth } from "./smoothing";
import type { Viewing } from "./useViewing";

interface Props extends Pick<ComponentProps<typeof Chart>, "large" | "empty" | "actions"> {
  viewing: Viewing;
  metric: string;
  title?: string;
  /** The metrics to draw, with their labels, if there is more than the one. Those that the run lacks are left out. */
  together?: Record<string, string>;
  caption?: string;
  target?: number | null;
  /** A report to point out. */
  mark?: { seq: number; label: string };
}

/** A metric of the run, viewed like all the others, with what it means. */
export function MetricChart({ viewing, metric, title = metric, together, caption, target, mark, ...card }: Props) {
  const { curves, axis, xLabel, log, meanWidth, range, place, zoom } = viewing;
  const glossary = useCatalog().data?.metrics;
  const meaning = useMemo(() => explain(glossary ?? {}, metric), [glossary, metric]);
  const { seq: markSeq, label: markLabel } = mark ?? {};
  const drawing = useMemo((): Drawing => {
    const lines = Object.entries(together ?? { [metric]: metric }).flatMap(([name, label]) => {
      if (!curves[name]) return [];
      const { seq, values, [axis]: x } = curves[name];
      return meanWidth ? { label, x, y: smooth(seq, values, meanWidth), raw: values } : { label, x, y: values };
    });
    const marks = markSeq === undefined ? [] : [{ x: place(markSeq), label: markLabel! }];
    return { lines, xLabel, duration: axis === "seconds", range, log, target, marks, shaded: target !== undefined };
  }, [curves, metric, together, axis, xLabel, log, meanWidth, range, target, place, markSeq, markLabel]);
  return <Chart {...card} title={title} drawing={drawing} caption={caption ?? meaning} sync="run" onZoom={zoom} />;
}
