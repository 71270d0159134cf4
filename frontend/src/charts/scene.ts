/** A chart laid out for a file, as paths and texts. An SVG and a PNG are made from the same scene. */

import { area, line as stroke } from "d3-shape";

import { formatNumber } from "../format";
import { horizontalTicks, verticalAxis } from "./axes";
import { type Drawing, dottedPoints, rangeOf, type Values } from "./drawing";
import { type Palette, seriesDash } from "./palette";

const WIDTH = 960;
const PLOT = { x: 84, y: 56, width: 848, height: 400 };
const LEGEND = { top: 520, row: 20 };

export interface Shape {
  path: string;
  colour: string;
  opacity?: number;
  /** Without a width, the path is filled. */
  width?: number;
  dash?: number[];
  /** Whether it ends at the plot's edges. */
  clipped?: boolean;
}

export interface Label {
  text: string;
  x: number;
  y: number;
  colour: string;
  align: "start" | "middle" | "end";
  size: number;
}

export type Scene = ReturnType<typeof sceneOf>;

export function sceneOf(title: string, drawing: Drawing, palette: Palette) {
  const [from, to] = rangeOf(drawing);
  const axis = verticalAxis(drawing);
  const across = (x: number) => PLOT.x + (PLOT.width * (x - from)) / (to - from);
  const down = (share: number) => PLOT.y + PLOT.height * (1 - share);
  const level = (share: number) => `M${PLOT.x} ${down(share)}h${PLOT.width}`;
  const legend = drawing.lines.length > 1 ? drawing.lines : [];
  const height = LEGEND.top + LEGEND.row * legend.length;
  const shapes: Shape[] = [{ path: `M0 0h${WIDTH}v${height}H0z`, colour: palette.surface }];
  const labels: Label[] = [];
  const write = (text: string, x: number, y: number, align: Label["align"], colour = palette.muted, size = 13) =>
    labels.push({ text, x, y, align, colour, size });

  write(title, 28, 34, "start", palette.text, 17);
  write(drawing.xLabel, PLOT.x + PLOT.width / 2, down(0) + 44, "middle");
  for (const { at, label } of horizontalTicks(drawing, 8)) write(label, across(at), down(0) + 22, "middle");
  for (const { at, label } of axis.ticks(7)) {
    shapes.push({ path: level(at), colour: palette.grid, width: 1 });
    write(label, PLOT.x - 10, down(at) + 4, "end");
  }

  drawing.lines.forEach(({ x, y, band, raw }, index) => {
    const style = { colour: palette.series(index), clipped: true };
    const has = (column: Values) => (_: number, at: number) => axis.height(column[at] ?? null) !== null;
    const place = (column: Values) => (_: number, at: number) => down(axis.height(column[at]!)!);
    const curve = (column: Values) => stroke<number>(across, place(column)).defined(has(column))(x) ?? "";
    if (band) {
      const between = area<number>(across, place(band.low), place(band.high)).defined(has(band.low));
      shapes.push({ ...style, path: between(x) ?? "", opacity: 0.16 });
    }
    if (raw) shapes.push({ ...style, path: curve(raw), width: 1, opacity: 0.28 });
    shapes.push({ ...style, path: curve(y), width: 2, dash: seriesDash(index) });
    for (const at of dottedPoints(y.map(axis.height))) {
      shapes.push({ ...style, path: `M${across(x[at]!) - 3} ${place(y)(0, at)}a3 3 0 1 0 0 -0.01z` });
    }
  });

  const target = axis.height(drawing.target ?? null);
  if (target !== null && target >= 0 && target <= 1) {
    shapes.push({ path: level(target), colour: palette.target, width: 1, dash: [4, 4] });
    write(`target ${formatNumber(drawing.target)}`, PLOT.x + 5, down(target) + 16, "start", palette.target);
  }
  legend.forEach(({ label }, index) => {
    const y = LEGEND.top + LEGEND.row * index;
    shapes.push({ path: `M${PLOT.x} ${y}h22`, colour: palette.series(index), width: 3, dash: seriesDash(index) });
    write(label, PLOT.x + 30, y + 4, "start", palette.text);
  });
  return { width: WIDTH, height, plot: PLOT, shapes, labels };
}
