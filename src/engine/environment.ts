import { replayState } from "../capture/replay-setup.js";
import type { Masking } from "../core/mask.js";
import { readEnvFile } from "../platform/env-file.js";
import { processWide } from "../platform/process-wide.js";
import { maskingOf } from "../redact/masks.js";
import { credentialsIn, credentialsInFile } from "../redact/secrets.js";
import { credentialsOnDisk } from "./credential-files.js";

export const ENV_FILES: readonly string[] = [".env.local", ".env"];

/** Runs may overlap in one process, so what the files added stays until the last of them has ended. */
const shared = processWide("environment", () => ({
  runs: 0,
  added: new Map<string, string | undefined>(),
  secrets: new Set<string>(),
}));

/** The real environment wins over the files, and an earlier file over a later one. */
export function loadEnvironment(files = ENV_FILES): void {
  for (const file of files) {
    const variables = readEnvFile(file);
    // A tool may read the file itself, so a value counts even where the environment overrides it.
    for (const secret of credentialsInFile(variables)) shared.secrets.add(secret);
    for (const [name, value] of Object.entries(variables)) {
      if (process.env[name] !== undefined) continue;
      process.env[name] = value;
      shared.added.set(name, value);
    }
  }
  for (const secret of credentialsOnDisk()) shared.secrets.add(secret);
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
      shared.secrets.clear();
    }
  }
}

/** Lists the credentials of the environment and of its files, and those that replay has taken out of it. */
export function currentCredentials(): string[] {
  return [...credentialsIn(process.env), ...shared.secrets, ...replayState.hiddenKeys];
}

/** Removes credentials from text that belongs to no trial. */
export function scrubber(): Masking {
  return maskingOf(currentCredentials());
}

export function scrub(text: string): string {
  return scrubber().text(text);
}

export function variablesFromFiles(): string[] {
  return [...shared.added.keys()];
}
