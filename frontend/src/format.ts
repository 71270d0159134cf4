const NOTHING = "–";

const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en");
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

/** A few significant digits at any scale: 0.25, 1,234, 45.6k, 3e-5. */
export function formatNumber(value: number | null | undefined, compactFrom = 1e4): string {
  if (value == null) return NOTHING;
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return Number(value.toPrecision(3)).toExponential();
  return size >= compactFrom ? compact.format(value).replace("K", "k") : plain.format(value);
}

export const formatCount = (value: number) => whole.format(value);

export const formatShare = (share: number, digits = 0) => `${(100 * share).toFixed(digits)}%`;

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${compact.format(bytes / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function formatDuration(seconds: number): string {
  if (seconds < 10) return `${Number(seconds.toFixed(1))}s`;
  const total = Math.round(seconds);
  if (total < 60) return `${total}s`;
  if (total < 3600) return `${Math.floor(total / 60)}m ${total % 60}s`;
  return `${Math.floor(total / 3600)}h ${Math.floor((total % 3600) / 60)}m`;
}

export function formatAge(time: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return relative.format(-minutes, "minute");
  if (minutes < 24 * 60) return relative.format(-Math.floor(minutes / 60), "hour");
  return relative.format(-Math.floor(minutes / (24 * 60)), "day");
}

const ACRONYMS = new Map(["CPUs", "GAE", "GPUs", "KL", "LoRA", "TD"].map((word) => [word.toLowerCase(), word]));

/** "samples_per_insert" or "SamplesPerInsert" becomes "Samples per insert". */
export function formatKey(key: string): string {
  const words = key
    .replace(/_|(?<=[a-z])(?=[A-Z])/g, " ")
    .toLowerCase()
    .replace(/\w+/g, (word) => ACRONYMS.get(word) ?? word);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

const ALGORITHM_NAMES: Record<string, string> = { simple_q: "SimpleQ", apex: "Ape-X", apex_ddpg: "Ape-X DDPG" };

export const formatAlgorithm = (name: string) => ALGORITHM_NAMES[name] ?? name.toUpperCase();

export const formatRuns = (count: number) => `${formatCount(count)} ${count === 1 ? "run" : "runs"}`;
