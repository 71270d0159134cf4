/** Reads and edits single values in a spec's YAML, and keeps the rest, comments included, as the user wrote it. */

import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  parseDocument,
  Scalar,
  visit,
} from "yaml";

import { ONE_LINE, parseSetting } from "../settings";

export type Keys = (string | number)[];

/** How a field's text becomes a value: as it is, as a list without its brackets, or as any YAML. */
export type Notation = "text" | "list" | "yaml";

/** A lone value may stand for a section, as in `env: CartPole-v1`. This is the key that it fills. */
const SHORTHAND: Record<string, string> = { env: "id", dataset: "path" };

const BARE = { comment: null, commentBefore: null, spaceBefore: false, flow: true };

/** Every scalar stays a string, so that `3e-4` and `100_000` reach the server as they were typed. */
export const parseSpec = (text: string): Document => parseDocument(text, { schema: "failsafe" });

export const printSpec = (spec: Document) =>
  spec.toString({ flowCollectionPadding: false, lineWidth: 0, verifyAliasOrder: false });

export const isEditable = (spec: Document) => spec.errors.length === 0 && (!spec.contents || isMap(spec.contents));

function located(spec: Document, keys: Keys): Keys {
  const [section, key] = keys;
  const short = key !== undefined && SHORTHAND[section!] === key && !isMap(spec.get(section));
  return short ? [section!] : keys;
}

export const nodeAt = (spec: Document, keys: Keys) => spec.getIn(located(spec, keys), true) as Node | undefined;

export const readValue = (spec: Document, keys: Keys, notation?: Notation) => textOf(nodeAt(spec, keys), notation);

/** A value as a field shows it. */
export function textOf(node: unknown, notation: Notation = "yaml"): string {
  if (!isCollection(node)) return isAlias(node) ? `*${node.source}` : String(node ?? "");
  const alone = parseSpec("");
  alone.contents = node.clone() as Node;
  visit(alone, { Node: (_, inner) => void Object.assign(inner, BARE) });
  const text = alone.toString(ONE_LINE).trim();
  return notation === "list" && isSeq(node) && node.items.length > 0 ? text.slice(1, -1) : text;
}

/** The node that a field's text stands for. Text that is not YAML stays text, and the server says what is wrong. */
export function nodeOf(text: string, notation: Notation = "yaml"): Node {
  const listed = notation === "list" && !text.trimStart().startsWith("[");
  const typed = parseSpec(listed ? `[${text}]` : text);
  const node = notation === "text" || typed.errors.length > 0 ? null : typed.contents;
  if (isCollection(node)) node.flow = true;
  if (isCollection(node) || isScalar(node)) return node;
  const scalar = new Scalar(text);
  if (parseSetting(text) !== text) scalar.type = Scalar.QUOTE_DOUBLE;
  return scalar;
}

export function setNode(spec: Document, path: Keys, node: Node) {
  const keys = located(spec, path);
  for (let depth = 1; depth < keys.length; depth++) {
    const section = keys.slice(0, depth);
    const held = spec.getIn(section, true);
    if (!isNode(held) || isCollection(held)) continue;
    const key = depth === 1 && isScalar(held) && held.value ? SHORTHAND[keys[0]!] : undefined;
    const copy = isAlias(held) && Object.assign(held.resolve(spec)?.clone() ?? {}, { anchor: undefined });
    spec.setIn(section, isCollection(copy) ? copy : spec.createNode(key ? { [key]: held } : {}));
  }
  const old = spec.getIn(keys, true);
  if (isNode(old)) Object.assign(node, { comment: old.comment, commentBefore: old.commentBefore, anchor: old.anchor });
  spec.setIn(keys, node);
}

/** Removes a key, but not the comment above it. A section that is left empty goes too, unless `{}` means something. */
export function removeNode(spec: Document, path: Keys, keepSection = false) {
  const keys = located(spec, path);
  const parent = keys.length > 1 ? spec.getIn(keys.slice(0, -1)) : spec.contents;
  if (!isMap(parent)) return;
  const at = parent.items.findIndex((pair) => String(pair.key) === keys.at(-1));
  if (at < 0) return;
  const { key } = parent.items.splice(at, 1)[0]!;
  if (isNode(key) && key.commentBefore) {
    const next = parent.items[at]?.key;
    if (isNode(next)) next.commentBefore = [key.commentBefore, next.commentBefore].filter(Boolean).join("\n");
    else spec.comment = [key.commentBefore, spec.comment].filter(Boolean).join("\n");
  }
  if (parent.items.length === 0 && keys.length === 2 && !keepSection) removeNode(spec, keys.slice(0, 1));
}

/** `seed` and `seeds` are one setting. */
export function setSeeds(spec: Document, list: string) {
  const seeds = list.split(/[\s,]+/).filter(Boolean);
  const key = seeds.length > 1 ? "seeds" : "seed";
  for (const other of ["seed", "seeds"]) if (other !== key || seeds.length === 0) removeNode(spec, [other]);
  if (seeds.length > 0) setNode(spec, [key], nodeOf(seeds.join(", "), key === "seeds" ? "list" : "yaml"));
}
