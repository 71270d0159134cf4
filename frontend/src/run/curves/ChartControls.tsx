import { ZoomOut } from "lucide-react";
import type { ReactNode } from "react";

import type { Run } from "../../api/types";
import { Button } from "../../components/Button";
import { Segmented } from "../../components/Segmented";
import { axisLabels, setZoom, useChartSettings } from "./useViewing";

export function ChartControls({ run, children }: { run: Run; children?: ReactNode }) {
  const { axis, setAxis, scale, setScale, smoothing, setSmoothing, stretch } = useChartSettings();
  return (
    <div className="chart-controls" role="group" aria-label="Chart settings">
      <Segmented label="Horizontal axis" options={axisLabels(run)} value={axis} onChange={setAxis} />
      <Segmented label="Vertical scale" options={{ linear: "Linear", log: "Log" }} value={scale} onChange={setScale} />
      <label>
        Smoothing
        <input type="range" step={5} value={smoothing} onChange={(event) => setSmoothing(event.target.value)} />
      </label>
      {stretch ? (
        <Button small icon={ZoomOut} aria-pressed onClick={() => setZoom(null)}>
          Reset zoom
        </Button>
      ) : (
        <small className="wide-only">Drag across a chart to zoom</small>
      )}
      {children}
    </div>
  );
}
