/** Turns a drawing into what uPlot takes. */

import uPlot from "uplot";

import { formatNumber } from "../format";
import { horizontalTicks, type VerticalAxis } from "./axes";
import { type Drawing, type Line, dottedPoints, type Range, rangeOf, type Values } from "./drawing";
import { faded, FONT_FAMILY, type Palette, seriesDash } from "./palette";

const FONT_SIZE = 11;
const PIXELS_PER_TICK = { x: 90, y: 42 };

/** What changes from one draw to the next, without a new plot. */
export interface Shown {
  drawing: Drawing;
  axis: VerticalAxis;
  onCursor: (x: number | null) => void;
  onZoom?: (range: Range | null) => void;
}

const columnsOf = ({ y, band, raw }: Line) => [band?.high, band?.low, raw, y].filter((one) => one !== undefined);

/** Drawings of one shape can share a plot. */
export const shapeOf = ({ lines }: Drawing) => lines.map((line) => columnsOf(line).length).join();

export function plotData({ drawing, axis }: Shown): uPlot.AlignedData {
  const heights = (column: Values) => column.map(axis.height);
  return uPlot.join(drawing.lines.map((line) => [line.x, ...columnsOf(line).map(heights)]));
}

function seriesOptions({ lines, shaded }: Drawing, palette: Palette) {
  const series: uPlot.Series[] = [{}];
  const bands: uPlot.Band[] = [];
  const behind = { class: "behind", points: { show: false } };
  lines.forEach(({ band, raw }, index) => {
    const colour = palette.series(index);
    if (band) {
      bands.push({ series: [series.length, series.length + 1], fill: faded(colour, 0.16) });
      series.push({ ...behind, stroke: "transparent" }, { ...behind, stroke: "transparent" });
    }
    if (raw) series.push({ ...behind, stroke: faded(colour, 0.28), width: 1 });
    series.push({
      stroke: colour,
      dash: seriesDash(index).map((length) => length * uPlot.pxRatio),
      fill: shaded && index === 0 ? faded(colour, 0.08) : undefined,
      width: 1.75,
      points: { show: false, filter: (plot, at) => dottedPoints(plot.data[at]!), size: 5, fill: colour },
    });
  });
  return { series, bands };
}

function drawGuides(plot: uPlot, { drawing, axis }: Shown, palette: Palette) {
  const { ctx, bbox } = plot;
  const unit = uPlot.pxRatio;
  const guide = (colour: string, path: string, label: string, x: number, y: number) => {
    ctx.strokeStyle = ctx.fillStyle = colour;
    ctx.stroke(new Path2D(path));
    const fits = x + ctx.measureText(label).width + 8 * unit < bbox.left + bbox.width;
    ctx.textAlign = fits ? "left" : "right";
    ctx.fillText(label, x + (fits ? 5 : -5) * unit, y + 5 * unit);
  };
  ctx.save();
  ctx.lineWidth = unit;
  ctx.textBaseline = "top";
  ctx.setLineDash([4 * unit, 4 * unit]);
  const height = axis.height(drawing.target ?? null);
  if (height !== null && height >= 0 && height <= 1) {
    const y = Math.round(plot.valToPos(height, "y", true)) + 0.5;
    guide(palette.target, `M${bbox.left} ${y}h${bbox.width}`, `target ${formatNumber(drawing.target)}`, bbox.left, y);
  }
  const [from, to] = rangeOf(drawing);
  for (const mark of drawing.marks?.filter(({ x }) => x >= from && x <= to) ?? []) {
    const x = Math.round(plot.valToPos(mark.x, "x", true)) + 0.5;
    guide(palette.mark, `M${x} ${bbox.top}v${bbox.height}`, mark.label, x, bbox.top - 5 * unit);
  }
  ctx.restore();
}

export function plotOptions(
  shown: () => Shown,
  palette: Palette,
  sync?: string,
): Omit<uPlot.Options, "width" | "height"> {
  const axis: uPlot.Axis = { font: `${FONT_SIZE}px ${FONT_FAMILY}`, stroke: palette.muted, ticks: { show: false } };
  const count = (pixels: number, each: number) => Math.max(2, Math.round(pixels / each));
  const xTicks = (plot: uPlot) => horizontalTicks(shown().drawing, count(plot.width - 50, PIXELS_PER_TICK.x));
  const yTicks = (plot: uPlot) => shown().axis.ticks(count(plot.height - 20, PIXELS_PER_TICK.y));
  const placed = (ticks: typeof xTicks): uPlot.Axis => ({
    splits: (plot) => ticks(plot).map(({ at }) => at),
    values: (plot) => ticks(plot).map(({ label }) => label),
  });
  const widest = (labels: string[] | null) => Math.max(3, ...(labels ?? []).map((label) => label.length));

  function zoom(plot: uPlot) {
    const { left, width } = plot.select;
    if (width > 0) shown().onZoom?.([plot.posToVal(left, "x"), plot.posToVal(left + width, "x")]);
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  }

  return {
    ...seriesOptions(shown().drawing, palette),
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      drag: { x: Boolean(shown().onZoom), dist: 6, setScale: false },
      hover: { skip: [undefined] },
      sync: sync ? { key: sync, filters: { pub: (event) => event === "mousemove" } } : undefined,
      points: { size: 7, width: 0, fill: (plot, at) => (plot.series[at]!.stroke as () => string)() },
    },
    scales: { x: { time: false, range: () => rangeOf(shown().drawing) }, y: { range: [0, 1] } },
    axes: [
      { ...axis, ...placed(xTicks), size: 24, grid: { show: false } },
      {
        ...axis,
        ...placed(yTicks),
        size: (_, labels) => 16 + 6.6 * widest(labels),
        grid: { stroke: palette.grid, width: 1 },
      },
    ],
    hooks: {
      draw: [(plot) => drawGuides(plot, shown(), palette)],
      setSelect: [zoom],
      setCursor: [(plot) => shown().onCursor(plot.cursor.idx == null ? null : plot.data[0][plot.cursor.idx]!)],
    },
  };
}
