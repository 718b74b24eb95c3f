import { replayState } from "../capture/replay-setup.js";
import { buildTrace } from "../core/trace.js";
import { readEnvFile } from "../platform/env-file.js";
import { processWide } from "../platform/process-wide.js";
import { maskTrace } from "../redact/masks.js";
import { credentialsIn } from "../redact/secrets.js";

export const ENV_FILES: readonly string[] = [".env.local", ".env"];

/** Runs may overlap in one process, so what the files added stays until the last of them has ended. */
const shared = processWide("environment", () => ({ runs: 0, added: new Map<string, string | undefined>() }));

/** The real environment wins over the files, and an earlier file over a later one. */
export function loadEnvironment(files = ENV_FILES): void {
  for (const file of files) {
    for (const [name, value] of Object.entries(readEnvFile(file))) {
      if (process.env[name] !== undefined) continue;
      process.env[name] = value;
      shared.added.set(name, value);
    }
  }
}

/** Runs `work`, and then takes back the variables that `loadEnvironment` added. */
export async function withEnvironmentRestored<Result>(work: () => Promise<Result>): Promise<Result> {
  shared.runs++;
  try {
    return await work();
  } finally {
    if (--shared.runs === 0) {
      for (const [name, value] of shared.added) if (process.env[name] === value) delete process.env[name];
      shared.added.clear();
    }
  }
}

/** Removes the environment's credentials, and vendors' keys, from text that belongs to no trial. */
export function scrubber(): ReturnType<typeof maskTrace> {
  const credentials = [...credentialsIn(process.env), ...replayState.hiddenKeys];
  return maskTrace(buildTrace({ suite_name: "", case_name: "" }), [], credentials);
}

export function scrub(text: string): string {
  return scrubber().text(text);
}

export function variablesFromFiles(): string[] {
  return [...shared.added.keys()];
}
