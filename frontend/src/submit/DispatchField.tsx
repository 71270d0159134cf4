import type { Setting } from "./formSchema";
import { useDispatchProfiles } from "./queries";
import { SettingField } from "./SettingField";

export function DispatchField({ setting }: { setting: Setting }) {
  const profiles = useDispatchProfiles().data ?? [];
  const fallback = profiles.find((profile) => profile.is_default)?.name ?? setting.fallback;
  const choices = profiles.map(({ name }) => name);
  return <SettingField label="Dispatch profile" setting={{ ...setting, choices, fallback }} />;
}
