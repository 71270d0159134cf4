import type { Comparison } from "../api/types";
import { download } from "../download";
import { formatSetting } from "../settings";

type Cell = string | number | null | undefined;

function encode(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  // A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
  const text = /^\s*[=+\-@]|^[\t\r\n]/.test(cell) ? `'${cell}` : cell;
  return /[",;\r\n\t]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function save(name: string, rows: Cell[][]) {
  const lines = rows.map((row) => `${row.map(encode).join(",")}\r\n`);
  download(name, new Blob(["\uFEFF", ...lines], { type: "text/csv" })); // The mark tells Excel that this is UTF-8.
}

export function saveCurves({ key, groups }: Comparison, axis: string) {
  const rows = groups.flatMap(({ label, x, iqm, low, high, counts }) =>
    x.flatMap((place, at) => (iqm[at] === null ? [] : [[label, key, place, iqm[at], low[at], high[at], counts[at]]])),
  );
  save("curves.csv", [["setting", "metric", axis, "iqm", "low", "high", "seeds"], ...rows]);
}

export function saveResults({ key, groups, differences }: Comparison, names: Map<number, string>) {
  const cellOf = (value: unknown) => (typeof value === "number" || value === null ? value : formatSetting(value));
  const rows = groups.map(({ label, runs, final }, at) => [
    ...[names.get(runs[0]!), label, key, runs.length, runs.join(" "), final.iqm, final.low, final.high],
    ...differences.map(({ values }) => cellOf(values[at])),
  ]);
  const header = [
    "name",
    "setting",
    "metric",
    "seeds",
    "runs",
    "iqm",
    "low",
    "high",
    ...differences.map((one) => one.key),
  ];
  save("results.csv", [header, ...rows]);
}
