import type { CSSProperties } from "react";

import { formatKey } from "../format";
import { ChartCard } from "./ChartCard";
import type { Explain } from "./explanations";
import type { Curves } from "./liveRun";

/** The prefixes of metric names under each heading. Any other prefix is its own topic, after these. */
const TOPICS: Record<string, string[]> = {
  Learning: ["loss", "value", "optimizer"],
  Behaviour: ["episode", "reward", "completion", "groups", "eval", "policy"],
  "Buffer over time": ["buffer"],
  Throughput: ["time", "dispatch"],
};

function topicOf(metric: string): string {
  const prefix = metric.split("/")[0]!;
  return Object.keys(TOPICS).find((topic) => TOPICS[topic]!.includes(prefix)) ?? formatKey(prefix);
}

/** Six charts make two rows of three, and not five and a stray. */
const evenColumns = (count: number) => Math.max(3, Math.ceil(count / Math.ceil(count / 5)));

export function ChartGroups({ curves, explain, step }: { curves: Curves; explain: Explain; step: string }) {
  const metrics = Object.keys(curves).sort();
  return [...new Set([...Object.keys(TOPICS), ...metrics.map(topicOf)])].map((topic) => {
    const members = metrics.filter((metric) => topicOf(metric) === topic);
    return (
      members.length > 0 && (
        <section key={topic} className="topic">
          <h2>{topic}</h2>
          <div className="charts" style={{ "--columns": evenColumns(members.length) } as CSSProperties}>
            {members.map((metric) => (
              <ChartCard
                key={metric}
                metric={metric}
                series={curves[metric]}
                explanation={explain(metric)}
                step={step}
              />
            ))}
          </div>
        </section>
      )
    );
  });
}
