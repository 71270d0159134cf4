import { Maximize2, Minimize2 } from "lucide-react";
import type { ComponentProps, CSSProperties } from "react";

import { useUrlState } from "../../useUrlState";
import { MetricChart } from "./MetricChart";

const MOST_COLUMNS = 4;

/** Six charts make two rows of three, and not four and two. */
const evenColumns = (count: number) => Math.max(3, Math.ceil(count / Math.ceil(count / MOST_COLUMNS)));

type Props = { metrics: string[] } & Pick<ComponentProps<typeof MetricChart>, "viewing" | "mark">;

/** A small chart for each metric. Any one can be enlarged. */
export function ChartGrid({ metrics, ...shared }: Props) {
  const [enlarged, setEnlarged] = useUrlState("enlarge", "");
  return (
    <div className="chart-grid" style={{ "--columns": evenColumns(metrics.length) } as CSSProperties}>
      {metrics.map((metric) => {
        const large = metric === enlarged;
        const label = large ? "Shrink" : "Enlarge";
        const toggle = (
          <button aria-label={label} title={label} onClick={() => setEnlarged(large ? "" : metric)}>
            {large ? <Minimize2 /> : <Maximize2 />}
          </button>
        );
        return <MetricChart key={metric} metric={metric} large={large} actions={toggle} {...shared} />;
      })}
    </div>
  );
}
