import { parseDocument, stringify } from "yaml";

export const ONE_LINE = {
  collectionStyle: "flow",
  flowCollectionPadding: false,
  lineWidth: 0,
  verifyAliasOrder: false,
} as const;

const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A spec's values by dotted key. A list is one value. */
export function flattenSettings(section: Record<string, unknown>, prefix = ""): Record<string, unknown> {
  const flat = Object.entries(section).map(([key, value]) =>
    isMapping(value) ? flattenSettings(value, `${prefix}${key}.`) : { [prefix + key]: value },
  );
  return Object.assign({}, ...flat);
}

/** A value on one line, as it would be typed in YAML. */
export const formatSetting = (value: unknown) => stringify(value ?? null, ONE_LINE).trim();

/** The value that some YAML stands for. Text that is not YAML stays text, and the server says what is wrong with it. */
export function parseSetting(text: string): unknown {
  const document = parseDocument(text);
  return document.errors.length > 0 ? text : document.toJS();
}
