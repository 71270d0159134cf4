/** The theme's colours as plain values, because a canvas knows no CSS variables. */

import { seriesToken, tokenValue } from "../theme";

const SERIES_COLOURS = 8;
const DASHES = [[], [6, 4], [2, 3]];

export const FONT_FAMILY = '"Inter Variable", system-ui, sans-serif';

export type Palette = ReturnType<typeof readPalette>;

/** Once the colours are used up, they come again in dashes. */
export const seriesDash = (index: number) => DASHES[Math.floor(index / SERIES_COLOURS) % DASHES.length]!;

export const faded = (colour: string, opacity: number) => `rgb(from ${colour} r g b / ${opacity})`;

export const readPalette = () => ({
  series: (index: number) => tokenValue(seriesToken(index)),
  surface: tokenValue("--surface"),
  text: tokenValue("--text"),
  muted: tokenValue("--muted"),
  grid: tokenValue("--grid"),
  target: tokenValue("--good"),
  mark: tokenValue("--warn"),
});
