/** Reads and edits single values in a spec's YAML, and keeps the rest of the text as the user wrote it. */

import { type Document, isMap, isScalar, isSeq, parseDocument } from "yaml";

/** Every scalar stays a string, so that `3e-4` and `100_000` reach the server as they were typed. */
export const parseSpec = (text: string): Document => parseDocument(text, { schema: "failsafe" });

export const isEditable = (spec: Document) => spec.errors.length === 0 && (!spec.contents || isMap(spec.contents));

/** A value as a form shows it. A list has commas between its items. */
export function readValue(spec: Document, path: string): string {
  const node = spec.getIn(keysOf(spec, path), true);
  if (isSeq(node)) return node.items.join(", ");
  return isScalar(node) ? String(node.value ?? "") : "";
}

/** Returns the spec's text with a value set, or with its key removed if the value is empty. */
export function withValue(text: string, path: string, value: string | string[]): string {
  const spec = parseSpec(text);
  const keys = keysOf(spec, path);
  const section = keys.slice(0, -1);
  if (value.length > 0) {
    if (section.length > 0 && spec.hasIn(section) && !isMap(spec.getIn(section))) spec.deleteIn(section);
    spec.setIn(keys, spec.createNode(value, { flow: true }));
  } else if (spec.hasIn(keys)) {
    spec.deleteIn(keys);
  }
  return spec.toString({ flowCollectionPadding: false });
}

/** `seed` and `seeds` are one setting. */
export function withSeeds(text: string, list: string): string {
  const seeds = list.split(/[\s,]+/).filter(Boolean);
  const many = seeds.length > 1;
  return withValue(withValue(text, "seed", many ? "" : (seeds[0] ?? "")), "seeds", many ? seeds : []);
}

/** Names a dataset's file. A path alone stands for the whole mapping, which a second file needs spelt out. */
export function withDataset(text: string, key: "path" | "held_out", name: string): string {
  const path = readValue(parseSpec(text), "dataset");
  return withValue(path ? withValue(text, "dataset.path", path) : text, `dataset.${key}`, name);
}

const keysOf = (spec: Document, path: string) =>
  path === "env" && isMap(spec.get("env")) ? ["env", "id"] : path.split(".");
