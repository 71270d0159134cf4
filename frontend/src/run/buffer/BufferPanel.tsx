import "./buffer.css";

import { ChevronRight } from "lucide-react";
import { Link } from "wouter";

import type { BufferStats, Run } from "../../api/types";
import { Meter } from "../../components/Meter";
import { formatBytes, formatCount, formatNumber } from "../../format";
import { termsOf } from "../../terms";
import { Figure } from "../Figure";
import { Histograms } from "./Histograms";

/** The buffer at a glance. */
export function BufferPanel({ run, buffer }: { run: Run; buffer: BufferStats }) {
  return (
    <section className="card buffer-panel" aria-label="Replay buffer">
      <header>
        <h2>
          <Link href={`/runs/${run.id}/buffer`}>
            Replay buffer <ChevronRight />
          </Link>
        </h2>
        <p className="reading">
          <b>{formatCount(buffer.size)}</b>{" "}
          <small>
            of {formatNumber(buffer.capacity)} {termsOf(run).rows}
          </small>
        </p>
      </header>
      <Meter label="Buffer fill" share={buffer.fill} />
      <dl>
        <Figure label="Pushed" value={formatNumber(buffer.push_rate)} note="/s" />
        <Figure label="Sampled" value={formatNumber(buffer.sample_rate)} note="/s" />
        <Figure label="Draws per row" value={formatNumber(buffer.samples_per_insert)} />
        <Figure label="Memory" value={formatBytes(buffer.bytes)} />
      </dl>
      <Histograms buffer={buffer} />
    </section>
  );
}
