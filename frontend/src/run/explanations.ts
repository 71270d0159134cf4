export type Explain = (metric: string) => string | undefined;

function matches(pattern: string, metric: string): boolean {
  const [start = "", end] = pattern.split("*");
  return end === undefined ? metric === start : metric.startsWith(start) && metric.endsWith(end);
}

/** Looks metrics up in the catalog's glossary. A star in a key stands for any name, and the first match holds. */
export function explainer(glossary: Record<string, string>): Explain {
  return (metric) => Object.entries(glossary).find(([pattern]) => matches(pattern, metric))?.[1];
}
