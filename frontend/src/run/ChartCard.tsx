import { useState } from "react";

import type { Series } from "../api/types";
import { formatNumber } from "../format";
import { Chart } from "./Chart";

interface Props {
  metric: string;
  title?: string;
  series?: Series;
  explanation?: string;
  /** What the horizontal axis counts. */
  step: string;
  target?: number | null;
  empty?: string;
}

export function ChartCard({ metric, title = metric, series, explanation, step, target = null, empty }: Props) {
  const [pointed, setPointed] = useState<number | null>(null);
  const drawable = series?.values.some((value) => value !== null) && series;
  return (
    <figure className="card chart-card" aria-label={title}>
      <header>
        <h3 title={metric}>{title}</h3>
        {drawable && (
          <p className="reading">
            <b>{formatNumber(series.values.at(pointed ?? -1))}</b>
            {pointed !== null && (
              <small>
                at {step} {formatNumber(series.env_steps[pointed])}
              </small>
            )}
          </p>
        )}
      </header>
      {drawable ? (
        <Chart series={series} target={target} onPoint={setPointed} />
      ) : (
        <p className="chart empty">{empty ?? "No finite value yet."}</p>
      )}
      <figcaption>{explanation}</figcaption>
    </figure>
  );
}
