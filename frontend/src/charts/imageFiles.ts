import { download } from "../download";
import type { Drawing } from "./drawing";
import { FONT_FAMILY, readPalette } from "./palette";
import { type Scene, sceneOf } from "./scene";

const PNG_SCALE = 2;

function svgOf({ width, height, plot, shapes, labels }: Scene): Blob {
  function element(tag: string, attributes: object, ...children: (Node | string)[]) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) if (value !== undefined) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }
  const paths = shapes.map((shape) =>
    element("path", {
      d: shape.path,
      fill: shape.width ? "none" : shape.colour,
      stroke: shape.width && shape.colour,
      opacity: shape.opacity,
      "stroke-width": shape.width,
      "stroke-dasharray": shape.dash?.join() || undefined,
      "clip-path": shape.clipped && "url(#plot)",
    }),
  );
  const texts = labels.map(({ text, x, y, colour, align, size }) =>
    element("text", { x, y, fill: colour, "text-anchor": align, "font-size": size }, text),
  );
  const style = { "font-family": FONT_FAMILY, "stroke-linejoin": "round" };
  const svg = element("svg", { width, height, viewBox: `0 0 ${width} ${height}`, ...style }, ...paths, ...texts);
  svg.prepend(element("clipPath", { id: "plot" }, element("rect", plot)));
  return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
}

function pngOf({ width, height, plot, shapes, labels }: Scene): Promise<Blob> {
  const canvas = new OffscreenCanvas(width * PNG_SCALE, height * PNG_SCALE);
  const pen = canvas.getContext("2d")!;
  pen.scale(PNG_SCALE, PNG_SCALE);
  pen.lineJoin = "round";
  for (const { path, colour, opacity = 1, width: lineWidth, dash = [], clipped } of shapes) {
    pen.save();
    if (clipped) pen.clip(new Path2D(`M${plot.x} ${plot.y}h${plot.width}v${plot.height}H${plot.x}z`));
    Object.assign(pen, { fillStyle: colour, strokeStyle: colour, globalAlpha: opacity, lineWidth });
    pen.setLineDash(dash);
    pen[lineWidth ? "stroke" : "fill"](new Path2D(path));
    pen.restore();
  }
  for (const { text, x, y, colour, align, size } of labels) {
    pen.font = `${size}px ${FONT_FAMILY}`;
    pen.fillStyle = colour;
    pen.textAlign = align === "middle" ? "center" : align;
    pen.fillText(text, x, y);
  }
  return canvas.convertToBlob();
}

/** Downloads the chart as it is shown, at a size that suits a paper or a slide. */
export async function saveChart(title: string, drawing: Drawing, format: "png" | "svg") {
  const scene = sceneOf(title, drawing, readPalette());
  const name = title.toLowerCase().replace(/[^\p{L}\p{N}_]+/gu, "-");
  download(`${name}.${format}`, format === "png" ? await pngOf(scene) : svgOf(scene));
}
