import { SearchX } from "lucide-react";

import { Placard } from "../../components/Placard";
import { formatKey } from "../../format";
import { ChartGrid } from "./ChartGrid";
import type { Viewing } from "./useViewing";

/** The prefixes of metric names under each heading. Any other prefix is its own topic, after these. */
const TOPICS: Record<string, string[]> = {
  Learning: ["loss", "value", "optimizer"],
  "Policy and its results": ["policy", "episode", "reward", "completion", "groups", "eval"],
  Buffer: ["buffer"],
  Throughput: ["time", "dispatch"],
};

function topicOf(metric: string): string {
  const prefix = metric.includes("/") ? metric.split("/")[0]! : "other";
  return Object.keys(TOPICS).find((topic) => TOPICS[topic]!.includes(prefix)) ?? formatKey(prefix);
}

export function Topics({ viewing, metrics }: { viewing: Viewing; metrics: string[] }) {
  const members = Map.groupBy(metrics.toSorted(), topicOf);
  const topics = [...new Set([...Object.keys(TOPICS), ...members.keys()])].filter((topic) => members.has(topic));
  return topics.map((topic) => (
    <section key={topic} className="topic">
      <h2>{topic}</h2>
      <ChartGrid viewing={viewing} metrics={members.get(topic)!} />
    </section>
  ));
}

export function FoundMetrics({ viewing, search }: { viewing: Viewing; search: string }) {
  const words = search
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const found = Object.keys(viewing.curves).filter((metric) =>
    words.some((word) => metric.toLowerCase().includes(word)),
  );
  if (found.length > 0) return <Topics viewing={viewing} metrics={found} />;
  return (
    <Placard title="No such metric" icon={SearchX}>
      <p>This run has reported none with “{search}” in its name.</p>
    </Placard>
  );
}
