import "uplot/dist/uPlot.min.css";

import { type KeyboardEvent, useEffect, useLayoutEffect, useRef } from "react";
import uPlot from "uplot";

import { useTheme } from "../theme";
import { verticalAxis } from "./axes";
import { type Drawing, type Range, rangeOf } from "./drawing";
import { readPalette } from "./palette";
import { plotData, plotOptions, shapeOf, type Shown } from "./plotOptions";

const KEY_STEPS = 50;

interface Props {
  label: string;
  drawing: Drawing;
  /** The values under the cursor, in words. */
  reading: string;
  cursor: number | null;
  onCursor: (x: number | null) => void;
  onZoom?: (range: Range | null) => void;
  sync?: string;
}

/** The canvas. To a keyboard it is a slider: the arrows move the cursor, + zooms in on it, and - zooms out. */
export function Plot({ label, drawing, reading, cursor, onCursor, onZoom, sync }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const shown = useRef<Shown>(null);
  const { theme } = useTheme();
  const shape = shapeOf(drawing);
  const [from, to] = rangeOf(drawing);

  useLayoutEffect(() => {
    const axis = shown.current?.drawing === drawing ? shown.current.axis : verticalAxis(drawing);
    shown.current = { drawing, axis, onCursor, onZoom };
  });

  useEffect(() => {
    const element = frame.current!;
    const size = () => ({ width: element.clientWidth, height: element.clientHeight });
    const chart = new uPlot(
      { ...plotOptions(() => shown.current!, readPalette(), sync), ...size() },
      undefined,
      element,
    );
    const resizing = new ResizeObserver(() => {
      const { width, height } = size();
      if (width !== chart.width || height !== chart.height) chart.setSize({ width, height });
    });
    resizing.observe(element);
    plot.current = chart;
    return () => {
      resizing.disconnect();
      chart.destroy();
      shown.current!.onCursor(null);
    };
  }, [shape, theme, sync]);

  useEffect(() => plot.current!.setData(plotData(shown.current!)), [drawing, theme, sync]);

  function point(x: number | null) {
    const left = x === null ? -10 : plot.current!.valToPos(Math.min(to, Math.max(from, x)), "x");
    // uPlot's types leave out the last argument, which moves the other charts' cursors too.
    (plot.current!.setCursor as (...all: unknown[]) => void)({ left, top: x === null ? -10 : 1 }, true, true);
  }

  function press(event: KeyboardEvent) {
    const {
      data,
      cursor: { idx },
    } = plot.current!;
    const x = cursor ?? to;
    const step = (to - from) / KEY_STEPS;
    const neighbour = (side: number) => data[0][(idx ?? data[0].length) + side] ?? x;
    const action = {
      ArrowLeft: () => point(Math.min(x - step, neighbour(-1))),
      ArrowRight: () => point(Math.max(x + step, neighbour(1))),
      Home: () => point(from),
      End: () => point(to),
      "+": () => onZoom?.([(from + x) / 2, (x + to) / 2]),
      "-": () => onZoom?.(null),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  return (
    <div
      className="plot"
      ref={frame}
      role="slider"
      tabIndex={0}
      aria-label={`Cursor on ${label}`}
      aria-valuemin={from}
      aria-valuemax={to}
      aria-valuenow={cursor ?? to}
      aria-valuetext={reading}
      onKeyDown={press}
      onBlur={() => point(null)}
      onDoubleClick={() => onZoom?.(null)}
    />
  );
}
