import type { BufferStats } from "../../api/types";
import { HistogramChart } from "./HistogramChart";
import { measuresOf } from "./measures";

export function Histograms({ buffer, large }: { buffer: BufferStats; large?: boolean }) {
  if (buffer.size === 0) {
    const why =
      buffer.pushed > 0 ? "All that came in had been used up or evicted by this report." : "Nothing has come in yet.";
    return <p className="no-histograms">The buffer is empty. {why}</p>;
  }
  return (
    <div className={large ? "large-histograms" : "histograms"}>
      {measuresOf(buffer).map((measure) => (
        <HistogramChart key={measure.title} measure={measure} large={large} />
      ))}
    </div>
  );
}
