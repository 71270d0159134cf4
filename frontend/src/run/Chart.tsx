import { useEffect, useRef, useState } from "react";
import uPlot from "uplot";

import type { Series } from "../api/types";
import { plotOptions } from "./plotOptions";

interface Props {
  series: Series;
  target: number | null;
  /** Gets the index of the point under the cursor, which all charts share. */
  onPoint: (index: number | null) => void;
}

/** A metric against env steps. Off the screen it is not drawn, and costs nothing. */
export function Chart({ series, target, onPoint }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [visible, setVisible] = useState(false);

  useEffect(() => {
    const sight = new IntersectionObserver((entries) => setVisible(entries.at(-1)!.isIntersecting));
    sight.observe(frame.current!);
    return () => sight.disconnect();
  }, []);

  useEffect(() => {
    const element = frame.current!;
    const chart = new uPlot(plotOptions(element, target, onPoint), [[], []], element);
    const size = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: element.clientHeight }));
    const theme = matchMedia("(prefers-color-scheme: dark)");
    theme.onchange = () => chart.redraw(false);
    size.observe(element);
    plot.current = chart;
    return () => {
      theme.onchange = null;
      size.disconnect();
      chart.destroy();
    };
  }, [target, onPoint]);

  useEffect(() => {
    if (visible) plot.current?.setData([series.env_steps, series.values]);
  }, [series, visible, target, onPoint]);

  return <div className="chart" ref={frame} />;
}
