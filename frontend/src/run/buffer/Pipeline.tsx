import { ArrowDownToLine, Brain, ChevronRight, Database, Funnel, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import type { BufferStats } from "../../api/types";
import { Meter } from "../../components/Meter";
import { formatBytes, formatCount, formatKey, formatNumber, formatShare } from "../../format";
import { Figure } from "../Figure";

const STAGE_NAMES: Record<string, string> = {
  PriorityExperienceReplay: "Priority",
  use_time_check: "Use limit",
  staleness_check: "Staleness limit",
  sample_range_view: "Range",
};
/** Evictions with these causes are shown by the stage that made them. */
const CAUSES_OF_STAGES = ["stale", "use_limit"];

interface StageProps {
  icon: LucideIcon;
  title: string;
  rule: string;
  meter?: ReactNode;
  children: ReactNode;
}

function Stage({ icon: Icon, title, rule, meter, children }: StageProps) {
  return (
    <li className="card" aria-label={title}>
      <ChevronRight className="flow" />
      <h3>
        <Icon /> {title}
      </h3>
      <p>{rule}</p>
      <div>{meter}</div>
      <dl>{children}</dl>
    </li>
  );
}

/** The way of a row from the workers, through the store and each middleware, to the learner. */
export function Pipeline({ buffer, rows }: { buffer: BufferStats; rows: string }) {
  const removals = Object.entries(buffer.evictions).filter(
    ([cause, count]) => count > 0 && cause !== "capacity" && !CAUSES_OF_STAGES.includes(cause),
  );
  return (
    <ol className="pipeline" aria-label="Pipeline">
      <Stage icon={ArrowDownToLine} title="Collected" rule={`New ${rows} come in from the policy.`}>
        <Figure label="Pushed" value={formatCount(buffer.pushed)} />
        <Figure label="Per second" value={formatNumber(buffer.push_rate)} />
      </Stage>
      <Stage
        icon={Database}
        title="Store"
        rule={`Holds ${formatCount(buffer.capacity)} ${rows}. When it is full, the oldest go.`}
        meter={<Meter label="Buffer fill" share={buffer.fill} />}
      >
        <Figure label="Holds" value={formatCount(buffer.size)} note={formatShare(buffer.fill)} />
        <Figure label="Overwritten" value={formatCount(buffer.evictions.capacity ?? 0)} />
        {removals.map(([cause, count]) => (
          <Figure key={cause} label={formatKey(cause)} value={formatCount(count)} />
        ))}
        <Figure label="Memory" value={formatBytes(buffer.bytes)} />
      </Stage>
      {buffer.middleware.map(({ name, rule, admitted, evicted, drawable, stats }) => (
        <Stage
          key={name}
          icon={Funnel}
          title={STAGE_NAMES[name] ?? formatKey(name)}
          rule={rule}
          meter={
            <Meter label="Share of those admitted that it evicted" share={evicted / (admitted || 1)} status="paused" />
          }
        >
          <Figure label="Admitted" value={formatCount(admitted)} />
          <Figure
            label="Evicted"
            value={formatCount(evicted)}
            note={evicted ? formatShare(evicted / admitted, 1) : undefined}
          />
          <Figure label="Can be drawn" value={formatCount(drawable)} />
          {Object.entries(stats).map(
            ([key, value]) =>
              key !== "evicted" && <Figure key={key} label={formatKey(key)} value={formatNumber(value)} />,
          )}
        </Stage>
      ))}
      <Stage icon={Brain} title="Learner" rule="Draws a batch for each update.">
        <Figure label="Sampled" value={formatCount(buffer.sampled)} />
        <Figure label="Per second" value={formatNumber(buffer.sample_rate)} />
        <Figure label="Draws per row" value={formatNumber(buffer.samples_per_insert)} />
        {buffer.dropped_updates > 0 && <Figure label="Late priorities" value={formatCount(buffer.dropped_updates)} />}
      </Stage>
    </ol>
  );
}
