import uPlot from "uplot";

import { formatNumber } from "../format";

const FONT = '11px "Inter Variable", system-ui, sans-serif';

export function plotOptions(
  frame: HTMLElement,
  target: number | null,
  onPoint: (index: number | null) => void,
): uPlot.Options {
  // Looked up at each draw, so that the chart follows the theme.
  const colour = (name: string) => () => getComputedStyle(frame).getPropertyValue(name);
  const axis: uPlot.Axis = {
    font: FONT,
    stroke: colour("--muted"),
    ticks: { show: false },
    values: (_, ticks) => {
      const exact = ticks.every((tick) => tick % 100 === 0); // Or 1,001 and 1,002 would both read "1k".
      return ticks.map((tick) => formatNumber(tick, exact ? 1e3 : 1e6));
    },
  };

  function drawTarget(plot: uPlot) {
    if (target === null) return;
    const { ctx, bbox } = plot;
    const y = Math.round(plot.valToPos(target, "y", true)) + 0.5;
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = colour("--good")();
    ctx.lineWidth = uPlot.pxRatio;
    ctx.setLineDash([4 * uPlot.pxRatio, 4 * uPlot.pxRatio]);
    ctx.stroke(new Path2D(`M${bbox.left} ${y}h${bbox.width}`));
    ctx.textAlign = "left";
    ctx.textBaseline = "top";
    ctx.fillText(`target ${formatNumber(target)}`, bbox.left + 4 * uPlot.pxRatio, y + 5 * uPlot.pxRatio);
    ctx.restore();
  }

  return {
    width: frame.clientWidth,
    height: frame.clientHeight,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: {
      y: false,
      drag: { x: false },
      sync: { key: "run" },
      points: { size: 7, fill: "var(--accent)", stroke: "var(--accent)" },
    },
    scales: {
      x: { time: false, range: (_, _first, last) => [0, last || 1] },
      y: {
        range: (_, low, high) =>
          !low && !high && !target
            ? [0, 1]
            : uPlot.rangeNum(Math.min(low, target ?? low), Math.max(high, target ?? high), 0.05, true),
      },
    },
    axes: [
      { ...axis, size: 24, space: 56, grid: { show: false } },
      { ...axis, size: 50, space: 26, grid: { stroke: colour("--grid"), width: 1 } },
    ],
    series: [
      {},
      {
        stroke: colour("--accent"),
        fill: colour("--chart-fill"),
        fillTo: (plot) => plot.scales.y!.min!,
        width: 1.75,
        points: { show: false, filter: lonePoints, size: 5, fill: colour("--accent") },
      },
    ],
    hooks: { draw: [drawTarget], setCursor: [(plot) => onPoint(plot.cursor.idx ?? null)] },
  };
}

/** The points that no line reaches. */
function lonePoints(plot: uPlot): number[] {
  const values = Array.from(plot.data[1] ?? []);
  return [...values.keys()].filter((at) => values[at] != null && values[at - 1] == null && values[at + 1] == null);
}
