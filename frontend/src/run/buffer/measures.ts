import { bisectLeft, cumsum } from "d3-array";

import type { BufferStats, Histogram } from "../../api/types";
import { formatKey } from "../../format";

interface Kind {
  title: string;
  unit?: string;
  meaning?: string;
  /** Whether it counts whole things. A bin then ends just before its upper edge. */
  whole?: boolean;
}

export type Measure = Histogram & Kind;

const KINDS: Record<string, Kind> = {
  priority: {
    title: "Priority",
    unit: "on a log scale",
    meaning: "How wrong the learner last was about each row. Rows on the right are drawn most often.",
  },
  age: { title: "Age", unit: "in pushes", whole: true, meaning: "How many newer rows have come in since." },
  staleness: {
    title: "Staleness",
    unit: "in updates",
    whole: true,
    meaning: "How far the policy has moved on since it collected each row.",
  },
  use_count: { title: "Reuse", unit: "in draws", whole: true, meaning: "How often each row has been learnt from." },
};

/** The buffer's histograms, those that we can explain first. */
export function measuresOf({ histograms }: BufferStats): Measure[] {
  const names = [...new Set([...Object.keys(KINDS), ...Object.keys(histograms)])].filter((name) => name in histograms);
  return names.map((name) => ({ title: formatKey(name), ...KINDS[name], ...histograms[name]! }));
}

/** The bin that holds the middle row. */
export function medianBin({ counts }: Histogram): number {
  const running = cumsum(counts);
  return bisectLeft(running, running.at(-1)! / 2);
}
