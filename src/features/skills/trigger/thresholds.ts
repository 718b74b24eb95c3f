import { HarnessError } from "../../../platform/errors.js";
import type { TriggerPrompts } from "./prompts-file.js";
import type { FiringRate } from "./rates.js";

/** Both are shares from 0 to 1. */
export interface Thresholds {
  minFireRate?: number;
  maxFalseFireRate?: number;
}

/** A mean of thirds must not miss a threshold that it equals. */
const ROUNDING = 1e-9;

const shown = (share: number): string => `${Math.round(share * 1000) / 10}%`;

export function missedThresholds(
  { minFireRate = 0, maxFalseFireRate = 1 }: Thresholds,
  { rate: fired }: FiringRate,
  { rate: misfired }: FiringRate,
): string[] {
  return [
    fired !== null &&
      fired < minFireRate - ROUNDING &&
      `It fired on ${shown(fired)} of the prompts that should fire it, and --min-fire-rate is ${shown(minFireRate)}.`,
    misfired !== null &&
      misfired > maxFalseFireRate + ROUNDING &&
      `It fired on ${shown(misfired)} of the prompts that should not, and --max-false-fire-rate is ${shown(maxFalseFireRate)}.`,
  ].filter((text) => text !== false);
}

/** A threshold with no prompts behind it could never fail. */
export function requirePromptsFor(
  { minFireRate, maxFalseFireRate }: Thresholds,
  prompts: TriggerPrompts,
  file: string,
): void {
  const needs = [
    ["--min-fire-rate", minFireRate, "should_trigger"],
    ["--max-false-fire-rate", maxFalseFireRate, "should_not_trigger"],
  ] as const;
  for (const [flag, threshold, list] of needs) {
    if (threshold !== undefined && prompts[list].length === 0)
      throw new HarnessError(`${flag} needs prompts under '${list}:', and ${file} has none. Add some.`);
  }
}
