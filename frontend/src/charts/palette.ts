/** The theme's colours as plain values, because a canvas knows no CSS variables. */

import { useSyncExternalStore } from "react";

const SERIES_COLOURS = 8;
const DASHES = [[], [6, 4], [2, 3]];

export const FONT_FAMILY = '"Inter Variable", system-ui, sans-serif';

export type Palette = ReturnType<typeof readPalette>;

export const seriesVariable = (index: number) => `--series-${(index % SERIES_COLOURS) + 1}`;

/** Once the colours are used up, they come again in dashes. */
export const seriesDash = (index: number) => DASHES[Math.floor(index / SERIES_COLOURS) % DASHES.length]!;

export const faded = (colour: string, opacity: number) => colour.replace("rgb(", "rgba(").replace(")", `, ${opacity})`);

function readPalette() {
  const probe = document.body.appendChild(document.createElement("i"));
  const read = (variable: string) => {
    probe.style.color = `var(${variable})`;
    return getComputedStyle(probe).color;
  };
  const series = Array.from({ length: SERIES_COLOURS }, (_, index) => read(seriesVariable(index)));
  const colours = {
    series: (index: number) => series[index % SERIES_COLOURS]!,
    surface: read("--surface"),
    text: read("--text"),
    muted: read("--muted"),
    grid: read("--grid"),
    target: read("--good"),
    mark: read("--warn"),
  };
  probe.remove();
  return colours;
}

let palette: Palette | undefined;
const listeners = new Set<() => void>();

function changeTheme() {
  palette = undefined;
  for (const listener of listeners) listener();
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", changeTheme);
new MutationObserver(changeTheme).observe(document.documentElement, { attributeFilter: ["data-theme"] });

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const currentPalette = () => (palette ??= readPalette());

export const usePalette = () => useSyncExternalStore(subscribe, currentPalette);
