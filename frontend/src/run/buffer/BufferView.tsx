import "./buffer.css";

import { Database } from "lucide-react";

import { hasEnded } from "../../api/types";
import { Pending } from "../../components/Pending";
import { Placard } from "../../components/Placard";
import { formatAlgorithm, formatCount } from "../../format";
import { termsOf } from "../../terms";
import { ChartGrid } from "../curves/ChartGrid";
import { useViewing } from "../curves/useViewing";
import type { LiveRun } from "../live/liveRun";
import { useBufferAt, useBufferHistory } from "../queries";
import { Timeline } from "../Timeline";
import { useMoment } from "../useMoment";
import { Histograms } from "./Histograms";
import { Pipeline } from "./Pipeline";
import { TopRows } from "./TopRows";

export function BufferView({ run, curves, buffer: newest }: LiveRun) {
  const viewing = useViewing(run, curves);
  const history = useBufferHistory(run);
  const moments = history.data?.results ?? [];
  const [seq, setSeq] = useMoment();
  const at =
    seq === undefined
      ? null
      : Math.max(
          0,
          moments.findLastIndex((moment) => moment.seq <= seq),
        );
  const moment = at === null ? undefined : moments[at];
  const earlier = useBufferAt(run, moment?.seq);
  const buffer = (moment && earlier.data) ?? newest;
  const terms = termsOf(run);

  if (!run.spec.buffer) {
    return (
      <Placard title="No replay buffer" icon={Database}>
        <p>{formatAlgorithm(run.algorithm)} learns from each batch of fresh steps, and then lets it go.</p>
      </Placard>
    );
  }
  if (!history.data || (!buffer && moments.length > 0)) return <Pending query={history} />;
  if (!buffer) {
    return (
      <Placard title={hasEnded(run) ? "The buffer was never reported" : "The buffer is still empty"} icon={Database}>
        <p>Its figures come with the first report.</p>
      </Placard>
    );
  }
  const metrics = [terms.metric, "buffer/size", "buffer/samples_per_insert", "buffer/evicted"];
  return (
    <div className="stack">
      <Timeline
        label="Moment of the run"
        count={moments.length}
        at={at}
        text={`After ${formatCount((moment ?? run).env_steps)} ${terms.step}s`}
        live={run.status === "running"}
        onChange={(index) => setSeq(index === null ? undefined : moments[index]!.seq)}
      />
      {moment && earlier.error && <Pending query={earlier} />}
      <Pipeline buffer={buffer} rows={terms.rows} />
      <Histograms buffer={buffer} large />
      <TopRows rows={buffer.top_rows} />
      <ChartGrid
        viewing={viewing}
        metrics={metrics.filter((metric) => metric in curves)}
        mark={moment && { seq: moment.seq, label: "shown above" }}
      />
    </div>
  );
}
