import { Monitor, Moon, Sun } from "lucide-react";

import { Menu } from "../components/Menu";
import { formatKey } from "../format";
import { chooseTheme, useTheme } from "../theme";

const CHOICES = [
  ["light", Sun],
  ["dark", Moon],
  ["system", Monitor],
] as const;

export function ThemeMenu() {
  const { choice, theme } = useTheme();
  return (
    <Menu variant="quiet" icon={theme === "dark" ? Moon : Sun} label="Theme">
      {CHOICES.map(([name, Icon]) => (
        <button key={name} aria-pressed={name === choice} onClick={() => chooseTheme(name)}>
          <Icon />
          {formatKey(name)}
        </button>
      ))}
    </Menu>
  );
}
