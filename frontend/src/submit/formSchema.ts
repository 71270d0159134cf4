/** Turns the spec's JSON schema into the fields of a form, so that a new setting needs no change here. */

import type { Catalog } from "../api/types";
import { isLanguage } from "../terms";
import type { Keys, Notation } from "./specText";

interface Schema {
  $ref?: string;
  $defs?: Record<string, Schema>;
  anyOf?: Schema[];
  type?: string;
  enum?: string[];
  const?: string;
  default?: unknown;
  description?: string;
  examples?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
}

interface SpecSchema extends Schema {
  algorithms: Record<string, { params: Schema; defaults: Record<string, unknown> }>;
  grpo: Schema & { defaults?: Record<string, unknown> };
}

export interface Setting {
  keys: Keys;
  help?: string;
  /** The value that applies if the spec says nothing. */
  fallback: unknown;
  notation: Notation;
  choices?: string[];
  suggestions?: string[];
  /** For a section: the settings in it. For a list of sections: those in each item. */
  inner?: Setting[];
  /** Whether it is a section that is off until the spec names it. */
  optional?: boolean;
}

/** The table's name for an algorithm however it was spelt, as the server reads it. */
export function canonicalAlgorithm(catalog: Catalog, spelling: string): string | undefined {
  const letters = spelling.replace(/[\s_-]/g, "").toLowerCase();
  return catalog.algorithms.find((name) => name.replace("_", "") === letters);
}

export function settingsOf(catalog: Catalog, algorithm: string | undefined): Setting[] {
  const root = catalog.spec_schema as unknown as SpecSchema;
  if (algorithm && isLanguage(algorithm))
    return walk(root.grpo, root.grpo.$defs ?? {}, [], { ...root.grpo.defaults, algorithm: undefined });
  const own = root.algorithms[algorithm ?? ""];
  const schema = { properties: { ...root.properties, params: own?.params ?? { properties: {} } } };
  const settings = walk(schema, { ...root.$defs, ...own?.params.$defs }, [], {
    ...own?.defaults,
    algorithm: undefined,
  });
  return settings.filter(({ keys }) => keys[0] !== "buffer" || own?.defaults.buffer);
}

function walk(parent: Schema, definitions: Record<string, Schema>, above: Keys, defaults: unknown): Setting[] {
  const resolve = (schema: Schema): Schema => ({ ...definitions[schema.$ref?.split("/").at(-1) ?? ""], ...schema });
  return Object.entries(parent.properties ?? {}).map(([key, schema]) => {
    const keys = [...above, key];
    const given = (defaults as Record<string, unknown> | null | undefined)?.[key];
    const fallback = given === undefined ? schema.default : given;
    const forms = (schema.anyOf ?? [schema]).map(resolve).filter((form) => form.type !== "null");
    const only = forms.length === 1 ? forms[0]! : {};
    const item = only.items && resolve(only.items);
    // An optional class of the user's own is one field, since its name alone stands for it.
    const section = only.properties && !(schema.anyOf && only.properties.id);
    const nested = section ? only : item?.properties && item;
    const choices = forms.map((form) => (form.type === "boolean" ? ["true", "false"] : (form.enum ?? form.const)));
    return {
      keys,
      fallback,
      help: schema.description ?? only.description,
      notation: only.type === "array" ? "list" : only.type === "string" && !schema.anyOf ? "text" : "yaml",
      choices: choices.every((some) => some !== undefined) ? choices.flat() : undefined,
      suggestions: only.examples ?? item?.properties?.id?.examples,
      inner: nested && walk(nested, definitions, keys, fallback),
      optional: Boolean(section && schema.anyOf && !fallback),
    };
  });
}

export const pathOf = (setting: Pick<Setting, "keys">) => setting.keys.join(".");

const isSection = (setting: Setting) => setting.inner !== undefined && setting.notation !== "list";

const NAME_CODE = ["code", "parts", "network.encoder", "env.wrappers", "buffer.middleware.custom"];

/** The settings that are left for an account that may not run its own code. */
export const withoutCode = (settings: Setting[]): Setting[] =>
  settings
    .filter((setting) => !NAME_CODE.includes(pathOf(setting)))
    .map((setting) => ({ ...setting, inner: setting.inner && withoutCode(setting.inner) }));

/** The settings that take a value, out of their sections. */
export const leavesOf = (settings: Setting[]): Setting[] =>
  settings.flatMap((setting) => (isSection(setting) ? leavesOf(setting.inner!) : [setting]));
