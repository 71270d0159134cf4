import type { Catalog } from "../api/types";
import { toast } from "../components/toast";
import { formatAlgorithm } from "../format";
import { useForm } from "./draft";
import { canonicalAlgorithm, pathOf, type Setting, settingsOf } from "./formSchema";
import { SettingField } from "./SettingField";
import { nodeOf, readValue, removeNode, setNode } from "./specText";

/** Changing the algorithm takes out the settings that the new one lacks. Changing it straight back restores them. */
export function AlgorithmField({ catalog, setting }: { catalog: Catalog; setting: Setting }) {
  const { spec, edit } = useForm();
  const known = (algorithm: string | undefined) =>
    settingsOf(catalog, algorithm).flatMap((one) => [one, ...(one.notation === "list" ? [] : (one.inner ?? []))]);
  const spelt = readValue(spec, setting.keys);

  const choose = (algorithm: string) =>
    edit((next) => {
      const kept = new Set(known(algorithm).map(pathOf));
      const removed = [];
      for (const old of known(canonicalAlgorithm(catalog, readValue(next, setting.keys)))) {
        if (kept.has(pathOf(old)) || !next.hasIn(old.keys)) continue;
        removeNode(next, old.keys);
        removed.push(pathOf(old));
      }
      setNode(next, setting.keys, nodeOf(algorithm));
      if (removed.length > 0) toast(`Removed what ${formatAlgorithm(algorithm)} lacks: ${removed.join(", ")}.`);
    }, "algorithm");

  const value = canonicalAlgorithm(catalog, spelt) ?? spelt;
  return <SettingField setting={setting} value={value} onChange={choose} format={formatAlgorithm} />;
}
