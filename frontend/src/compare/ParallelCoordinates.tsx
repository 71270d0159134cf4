import { curveBumpX, line } from "d3-shape";
import { useState } from "react";

import type { Comparison } from "../api/types";
import { seriesDash } from "../charts/palette";
import { formatNumber } from "../format";
import { seriesToken } from "../theme";
import { coordinateOf } from "./coordinates";

const MAX_AXES = 8;

/** A line for each setting that has a result, through its values to that result. */
export function ParallelCoordinates({ comparison: { key, groups, differences } }: { comparison: Comparison }) {
  const [pointed, setPointed] = useState<number>();
  const shown = [...groups.keys()].filter((index) => groups[index]!.final.iqm !== null);
  const shared = differences.filter(({ values }) => values.filter((value) => value === null).length <= 1);
  if (shown.length < 3 || shared.length === 0) return null;
  const axes = [
    ...shared.slice(0, MAX_AXES).map((one) =>
      coordinateOf(
        one.key,
        shown.map((index) => one.values[index]),
      ),
    ),
    coordinateOf(
      key,
      shown.map((index) => groups[index]!.final.iqm),
      false,
    ),
  ];
  const across = (axis: number) => (100 * axis) / (axes.length - 1);
  const up = (height: number) => 100 * (1 - height);
  const curve = line().curve(curveBumpX);
  const group = pointed === undefined ? undefined : groups[pointed];
  return (
    <figure className="card parallel" aria-label="Parallel coordinates">
      <header className="card-header">
        <div>
          <h2>Settings against results</h2>
          <p>
            {group
              ? `${group.label}: ${formatNumber(group.final.iqm)}`
              : "Each line is a setting. Point at one to follow it."}
          </p>
        </div>
      </header>
      <div className="scroller" role="group" aria-label="Axes" tabIndex={0}>
        <div className="axes" style={{ minWidth: 105 * (axes.length - 1) }}>
          <svg
            viewBox="0 0 100 100"
            preserveAspectRatio="none"
            aria-hidden
            onPointerLeave={() => setPointed(undefined)}
          >
            {shown.map((index, at) => {
              const path = curve(axes.map(({ heights }, axis) => [across(axis), up(heights[at]!)]))!;
              return (
                <g key={index} opacity={group && index !== pointed ? 0.15 : 1} onPointerEnter={() => setPointed(index)}>
                  <path
                    d={path}
                    stroke={`var(${seriesToken(index)})`}
                    strokeWidth={2}
                    strokeDasharray={seriesDash(index).join()}
                  />
                  <path d={path} stroke="transparent" strokeWidth={14} />
                </g>
              );
            })}
          </svg>
          {axes.map(({ name, log, ticks }, axis) => (
            <div key={name} className="upright" style={{ left: `${across(axis)}%` }}>
              <b>
                {name.replace("params.", "")} {log && <small>log</small>}
              </b>
              {ticks.map(({ height, label }) => (
                <span key={label} style={{ top: `${up(height)}%` }}>
                  {label}
                </span>
              ))}
            </div>
          ))}
        </div>
      </div>
    </figure>
  );
}
