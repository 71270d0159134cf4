import "./charts.css";

import { type ReactNode, useRef, useState } from "react";

import { formatX } from "./axes";
import { type Drawing, nearest, type Range } from "./drawing";
import { saveChart } from "./imageFiles";
import { Legend, readingOf } from "./Legend";
import { Plot } from "./Plot";
import { useInView } from "./useInView";

interface Props {
  title: string;
  /** Each new object is drawn again, so keep it in a memo. */
  drawing: Drawing;
  caption?: ReactNode;
  /** Stands in for the plot while there is no finite value. */
  empty?: string;
  large?: boolean;
  /** Charts with the same name here share a cursor. */
  sync?: string;
  /** Gets the range that was dragged over, or null for a double click. Pass it back as the drawing's `range`. */
  onZoom?: (range: Range | null) => void;
  /** More buttons for the header. */
  actions?: ReactNode;
}

/** A card with a chart, its values under the cursor, and its exports. Off the screen it draws nothing. */
export function Chart({
  title,
  drawing,
  caption,
  empty = "No finite value yet.",
  large,
  sync,
  onZoom,
  actions,
}: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const inView = useInView(frame);
  const [cursor, setCursor] = useState<number | null>(null);
  const { lines, xLabel } = drawing;
  const drawable = lines.some((line) => line.y.some((value) => value !== null));
  const only = lines.length === 1 ? lines[0] : undefined;
  const pointed = cursor ?? drawing.range?.[1] ?? null;
  const x = only && pointed !== null ? (only.x[nearest(only, pointed)] ?? null) : pointed;
  const place = x === null ? "" : `at ${formatX(drawing, x)}${drawing.duration ? "" : ` ${xLabel.toLowerCase()}`}`;
  const reading = [...lines.map((line) => `${line.label} ${readingOf(line, x)}`), place].join(", ");
  return (
    <figure className={large ? "card chart large" : "card chart"} aria-label={title}>
      <header>
        <h3 title={title}>{title}</h3>
        <p className="reading">
          {drawable && only && <b>{readingOf(only, x)}</b>} {drawable && <small>{place}</small>}
        </p>
        <div className="chart-actions">
          {drawable &&
            (["png", "svg"] as const).map((format) => (
              <button
                key={format}
                className="save"
                aria-label={`Save as ${format.toUpperCase()}`}
                onClick={() => saveChart(title, drawing, format)}
              >
                {format.toUpperCase()}
              </button>
            ))}
          {actions}
        </div>
      </header>
      <div className="frame" ref={frame}>
        {!drawable && <p>{empty}</p>}
        {drawable && inView && (
          <Plot label={title} {...{ drawing, reading, cursor, sync, onZoom }} onCursor={setCursor} />
        )}
      </div>
      {drawable && !only && <Legend lines={lines} cursor={x} />}
      {caption && <figcaption>{caption}</figcaption>}
    </figure>
  );
}
