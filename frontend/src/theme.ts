import { useSyncExternalStore } from "react";

import { createStore } from "./store";

export type ThemeChoice = "system" | "light" | "dark";

const KEY = "paceline-theme";
const system = matchMedia("(prefers-color-scheme: dark)");

function read() {
  const saved = localStorage.getItem(KEY);
  const choice: ThemeChoice = saved === "light" || saved === "dark" ? saved : "system";
  const theme = choice === "system" ? (system.matches ? "dark" : "light") : choice;
  document.documentElement.dataset.theme = theme;
  return { choice, theme };
}

const store = createStore(read());
system.addEventListener("change", () => store.set(read()));
addEventListener("storage", () => store.set(read()));

export function chooseTheme(choice: ThemeChoice) {
  localStorage.setItem(KEY, choice);
  store.set(read());
}

/** `theme` is the one on show. Whatever draws on a canvas draws again when it changes. */
export const useTheme = () => useSyncExternalStore(store.subscribe, store.get);

/** The name of the token that colours a chart's nth series. There are eight, and then they repeat. */
export const seriesToken = (index: number) => `--series-${(index % 8) + 1}`;

/** A token's present value, for a canvas or an exported file. */
export const tokenValue = (token: string) => getComputedStyle(document.documentElement).getPropertyValue(token).trim();
