/** How a run's curves are viewed. All of it is in the URL, so a link shows the same picture. */

import { useCallback, useMemo } from "react";

import type { Run } from "../../api/types";
import type { Range } from "../../charts/drawing";
import { termsOf } from "../../terms";
import { setUrlState, useUrlState } from "../../useUrlState";
import { type Axis, convert, type Curves, mapCurves, type Stretch, withDetail } from "../live/series";
import { useDetail } from "../queries";

const AXES = ["env_steps", "updates", "seconds"] as const satisfies Axis[];
/** At full smoothing, the width of the mean as a share of the reports in view. It is at least two reports. */
const WIDEST_MEAN = 0.08;

export const axisLabels = (run: Run) => ({ env_steps: termsOf(run).steps, updates: "Updates", seconds: "Time" });

export function useChartSettings() {
  const [axis, setAxis] = useUrlState("x", "env_steps", AXES);
  const [scale, setScale] = useUrlState("y", "linear", ["linear", "log"]);
  const [smoothing, setSmoothing] = useUrlState("smooth", "0");
  const [zoom] = useUrlState("zoom", "");
  const stretch = useMemo(() => {
    const [from, to] = /^(\d{1,15})-(\d{1,15})$/.exec(zoom)?.slice(1).map(Number) ?? [];
    return from! < to! ? ([from, to] as Stretch) : null;
  }, [zoom]);
  return {
    ...{ axis, setAxis, scale, setScale, stretch },
    smoothing: Math.min(100, Math.max(0, Number(smoothing) || 0)),
    setSmoothing,
  };
}

/** A zoom is kept as reports, so that it holds on any axis. */
export const setZoom = (stretch: Stretch | null) => setUrlState({ zoom: stretch?.join("-") ?? "" });

export type Viewing = ReturnType<typeof useViewing>;

export function useViewing(run: Run, thinned: Curves) {
  const { axis, scale, smoothing, stretch } = useChartSettings();
  const loaded = useDetail(run, stretch).data;
  const detail = stretch && loaded?.epoch === run.epoch ? loaded.series : undefined;
  const curves = useMemo(
    () => (detail ? mapCurves(thinned, (series, metric) => withDetail(series, detail[metric])) : thinned),
    [thinned, detail],
  );
  const place = useCallback((seq: number) => convert(curves, seq, "seq", axis), [curves, axis]);
  const range = useMemo(() => {
    const edges = stretch?.map(place) as Range | undefined;
    return edges && edges[0] < edges[1] ? edges : null;
  }, [stretch, place]);

  function zoom(dragged: Range | null) {
    const [from, to] = dragged?.map((x) => convert(curves, x, axis, "seq")) ?? [];
    setZoom(dragged && [Math.floor(from!), Math.max(Math.ceil(to!), Math.floor(from!) + 1)]);
  }

  const reports = stretch ? stretch[1] - stretch[0] : run.seq;
  const meanWidth = Math.max(reports * WIDEST_MEAN * (smoothing / 100) ** 2, smoothing / 50);
  return { curves, axis, xLabel: axisLabels(run)[axis], log: scale === "log", meanWidth, range, place, zoom };
}
