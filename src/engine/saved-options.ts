// A run's design file holds its options, so that `--resume` goes on as the run began.
import { secretsInUrl } from "../capture/credentials.js";
import type { Design, Run } from "../core/run.js";
import { HarnessError } from "../platform/errors.js";
import { type JsonObject, toJsonValue } from "../platform/json.js";
import { SECRET_REPLACEMENT } from "../redact/secrets.js";
import { mapText } from "../redact/trace-content.js";
import { scrub } from "./environment.js";

/** These options apply to one call only. A limit that was reached would stop the rest of the run at once. */
const NOT_SAVED = /^(root|resume|dryRun|regenerate|yes|signal|observer|whenBlocked|defaultFiles|budgetUsd|maxRuns)$/;

const respell = (name: string, separator: string): string =>
  name.replace(/[A-Z]/g, (letter) => separator + letter.toLowerCase());

/** Completes a design with the options to save, and takes credentials out of all of it. */
export function designOf(design: Omit<Design, "options" | "about"> & { about: object }, options: object): Design {
  const saved = Object.entries(options)
    .filter(([name]) => !NOT_SAVED.test(name))
    .map(([name, value]) => {
      const isSecret = typeof value === "string" && URL.canParse(value) && secretsInUrl(value).size > 0;
      return [respell(name, "_"), isSecret ? SECRET_REPLACEMENT : value];
    });
  return mapText(toJsonValue({ ...design, options: Object.fromEntries(saved) }), scrub, false) as JsonObject & Design;
}

/** A run with no design has all that it needs in its settings. */
export function restoredOptions({ design, settings, files }: Run): object {
  const { strict, alpha, model, reason, force, base, replay } = settings;
  const saved = Object.entries(design?.options ?? {}).map(([name, value]) => [
    name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
    value,
  ]);
  if (saved.length > 0) return Object.fromEntries(saved);
  const modes = { replay: replay === "replay", replayOrLive: replay === "replay-or-live" };
  return { strict, alpha, model, reason, force, base: base?.ref, files, ...modes };
}

export function requireSecretsGivenAgain(options: object, given: object): void {
  for (const [name, value] of Object.entries(options)) {
    // A reason is only ever shown, so it works as well without its secret.
    if (name === "reason" || value === Reflect.get(given, name) || !String(value).includes(SECRET_REPLACEMENT))
      continue;
    throw new HarnessError(`that run's --${respell(name, "-")} held a credential, so it was not saved. Give it again.`);
  }
}
