import * as v from "valibot";
import { MAX_TRIALS } from "../../core/baseline.js";
import { CONFIG_RULES } from "../../engine/option-checks.js";
import { HarnessError } from "../../platform/errors.js";
import { BOOLEAN, optionsOf, TEXT, validate, wholeNumber } from "../../platform/schema.js";
import type { ProbeOptions } from "./options.js";

const { files: _files, bail: _bail, strict: _strict, alpha: _alpha, ...LOOP_RULES } = CONFIG_RULES;

const RULES: Record<keyof ProbeOptions, v.GenericSchema> = {
  ...{ tool: TEXT, scenario: TEXT, runs: wholeNumber(1, MAX_TRIALS), workDir: TEXT },
  ...{ agent: TEXT, model: TEXT, sandbox: TEXT, oauthTokenFile: TEXT, judge: TEXT },
  ...{ record: BOOLEAN, check: BOOLEAN, force: BOOLEAN, yes: BOOLEAN },
  ...{ keepWorkspaces: BOOLEAN, allowUnsandboxed: BOOLEAN },
  ...LOOP_RULES,
  signal: v.instance(AbortSignal, "an AbortSignal"),
};

export function checkOptions(options: ProbeOptions): void {
  if (typeof options?.tool !== "string" || typeof options.scenario !== "string") {
    throw new HarnessError('probe() needs a tool and a scenario, as in probe({ tool: "git", scenario: "commit" }).');
  }
  validate(optionsOf(RULES), options, { place: "probe()" });
}
