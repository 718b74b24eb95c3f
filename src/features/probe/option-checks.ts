import { MAX_TRIALS } from "../../core/baseline.js";
import { CONFIG_RULES } from "../../engine/option-checks.js";
import { HarnessError } from "../../platform/errors.js";
import { BOOLEAN, checkFields, type Rule, TEXT, wholeNumber, within } from "../../platform/field-rules.js";
import type { ProbeOptions } from "./options.js";

const { files: _files, bail: _bail, strict: _strict, alpha: _alpha, ...LOOP_RULES } = CONFIG_RULES;

const RULES: Record<keyof ProbeOptions, Rule> = {
  ...{ tool: TEXT, scenario: TEXT, runs: wholeNumber(1, MAX_TRIALS), workDir: TEXT },
  ...{ agent: TEXT, model: TEXT, sandbox: TEXT, oauthTokenFile: TEXT, judge: TEXT },
  ...{ record: BOOLEAN, check: BOOLEAN, force: BOOLEAN, yes: BOOLEAN },
  ...{ keepWorkspaces: BOOLEAN, allowUnsandboxed: BOOLEAN },
  ...LOOP_RULES,
  signal: [(value) => value instanceof AbortSignal, "an AbortSignal"],
};

export function checkOptions(options: ProbeOptions): void {
  if (typeof options?.tool !== "string" || typeof options.scenario !== "string") {
    throw new HarnessError('probe() needs a tool and a scenario, as in probe({ tool: "git", scenario: "commit" }).');
  }
  within("probe()", () => checkFields(options, RULES));
}
