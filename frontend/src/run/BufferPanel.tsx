import type { BufferStats } from "../api/types";
import { Meter } from "../components/Meter";
import { formatBytes, formatCount, formatKey, formatNumber } from "../format";
import { Figure } from "./Figure";
import { HistogramChart } from "./HistogramChart";

export function BufferPanel({ buffer, rows }: { buffer: BufferStats; rows: string }) {
  const evictions = Object.entries(buffer.evictions).filter(([, count]) => count > 0);
  return (
    <section className="card buffer" aria-label="Replay buffer">
      <header>
        <h3>Replay buffer</h3>
        <p className="reading">
          <b>{formatCount(buffer.size)}</b>
          <small>
            of {formatNumber(buffer.capacity)} {rows} · {formatBytes(buffer.bytes)}
          </small>
        </p>
      </header>
      <Meter label="Buffer fill" share={buffer.fill} />
      <dl>
        <Figure label="Pushed" value={formatNumber(buffer.push_rate)} note="/s" />
        <Figure label="Sampled" value={formatNumber(buffer.sample_rate)} note="/s" />
        <Figure label="Samples per insert" value={formatNumber(buffer.samples_per_insert)} />
        {evictions.map(([cause, count]) => (
          <Figure key={cause} label={`Evicted: ${cause.replaceAll("_", " ")}`} value={formatNumber(count)} />
        ))}
        {buffer.dropped_updates > 0 && <Figure label="Late updates" value={formatNumber(buffer.dropped_updates)} />}
      </dl>
      <div className="histograms">
        {Object.entries(buffer.histograms).map(([name, histogram]) => (
          <HistogramChart key={name} name={name} histogram={histogram} />
        ))}
      </div>
      {buffer.middleware.map(({ name, stats }) => (
        <p className="stage" key={name}>
          <b>{formatKey(name)}</b>
          {Object.entries(stats).map(([key, value]) => (
            <span key={key}>
              {key.replaceAll("_", " ")} {formatNumber(value)}
            </span>
          ))}
        </p>
      ))}
    </section>
  );
}
