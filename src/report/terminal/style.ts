import { createRequire } from "node:module";
import type * as Kleur from "kleur/colors";
import type { Outcome } from "../../core/run.js";
import type { Span, Tone } from "../document.js";
import { OUTCOME_STYLES } from "../wording.js";

const require = createRequire(import.meta.url);

export interface TerminalStyle {
  color: boolean;
  width: number;
}

/** This width is used when the output is no terminal. CI logs and pagers show about this much. */
const PIPED_WIDTH = 120;
const MIN_WIDTH = 50;

/** Colour follows the TTY, unless `FORCE_COLOR` or `NO_COLOR` says otherwise. */
export function terminalStyle(stream: { isTTY?: boolean; columns?: number }, env = process.env): TerminalStyle {
  const forced = env.FORCE_COLOR === undefined ? undefined : !["0", "false"].includes(env.FORCE_COLOR);
  const color = forced ?? (stream.isTTY === true && !env.NO_COLOR && env.TERM !== "dumb");
  const columns = (stream.isTTY && stream.columns) || Math.floor(Number(env.COLUMNS)) || PIPED_WIDTH;
  return { color, width: Math.min(Math.max(MIN_WIDTH, columns), 1000) };
}

export type Ink = "bold" | "dim" | "inverse" | "red" | "green" | "yellow" | "cyan";

export function paint(style: Pick<TerminalStyle, "color">, text: string, ...inks: Ink[]): string {
  if (!style.color || text === "") return text;
  // kleur is loaded only for colour. Its switch is global, and a suite may use the same copy, so it is put back.
  const kleur = (loaded ??= require("kleur/colors") as typeof Kleur);
  const wasEnabled = kleur.$.enabled;
  kleur.$.enabled = true;
  const painted = inks.reduce((inner, ink) => kleur[ink](inner), text);
  kleur.$.enabled = wasEnabled;
  return painted;
}

let loaded: typeof Kleur | undefined;

const TONE_INKS: Record<Tone, Ink> = {
  good: "green",
  bad: "red",
  fault: "red",
  warn: "yellow",
  info: "cyan",
  plain: "dim",
};

export function inksOf({ tone, strong }: Partial<Span>): Ink[] {
  return [...(tone ? [TONE_INKS[tone]] : []), ...(strong ? ["bold" as const] : [])];
}

export function paintSpan(style: Pick<TerminalStyle, "color">, span: Span): string {
  return paint(style, span.text, ...inksOf(span));
}

/** An outcome's mark and name, in its colour. */
export function outcomeSpan(outcome: Outcome): Span {
  const { mark, tone } = OUTCOME_STYLES[outcome];
  return { text: `${mark} ${outcome}`, tone };
}
