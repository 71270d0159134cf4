function matches(pattern: string, metric: string): boolean {
  const [start = "", end] = pattern.split("*");
  return end === undefined ? metric === start : metric.startsWith(start) && metric.endsWith(end);
}

/** Looks a metric up in the catalog's glossary. A star in a key stands for any name, and the first match holds. */
export const explain = (glossary: Record<string, string>, metric: string) =>
  Object.entries(glossary).find(([pattern]) => matches(pattern, metric))?.[1];
