import { join } from "node:path";
import { secretsInUrl } from "../../../capture/credentials.js";
import { FORMAT_VERSION } from "../../../core/baseline.js";
import type { Run } from "../../../core/run.js";
import { scrub } from "../../../engine/environment.js";
import { HarnessError } from "../../../platform/errors.js";
import { prettyJson, readText, writeAtomic } from "../../../platform/files.js";
import { fingerprint, isObject, type JsonObject, toJsonValue } from "../../../platform/json.js";
import { displayPath } from "../../../platform/paths.js";
import { SECRET_REPLACEMENT } from "../../../redact/secrets.js";
import { mapText } from "../../../redact/trace-content.js";
import { isRunFolder, listRuns, readRun } from "../../../store/runs.js";
import { parseStored } from "../../../store/stored-json.js";

/** What is saved beside a run's trials, so that `--resume` can go on as it began. */
export interface Design {
  /** Of all that must be the same for old and new trials to stand together. */
  fingerprint: string;
  /** The commit that HEAD stood for. */
  head?: string;
  /** The commits that mining found valid. */
  commits?: string[];
}

export interface Earlier {
  run: Run;
  design: Design;
}

interface Resumable {
  root: string;
  resume?: boolean;
  skill?: string;
  file?: string;
}

const FILE = "@design.json";

/** These hold for one call only. A limit that was reached would stop the rest of the run at once. */
const NOT_CARRIED = ["root", "resume", "dryRun", "regenerate", "signal", "budgetUsd", "maxRuns"];

export function saveDesign(folder: string, design: Design, options: { baseUrl?: string }): void {
  const baseUrl = options.baseUrl && secretsInUrl(options.baseUrl).size > 0 ? SECRET_REPLACEMENT : options.baseUrl;
  const carried = Object.entries({ ...options, baseUrl })
    .filter(([name]) => !NOT_CARRIED.includes(name))
    .map(([name, value]) => [name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`), value]);
  const saved = toJsonValue({ format_version: FORMAT_VERSION, ...design, options: Object.fromEntries(carried) });
  const scrubbed = mapText(saved, scrub, false) as JsonObject;
  writeAtomic(join(folder, FILE), prettyJson({ ...scrubbed, checksum: fingerprint(scrubbed) }));
}

function readDesign(folder: string): { design: Design; options: Partial<Resumable> } {
  const path = join(folder, FILE);
  const file = { label: displayPath(path), advice: "Run the command without --resume." };
  return parseStored(readText(path) ?? "", file, ({ checksum, ...saved }) => {
    // Its options become flags that nothing checks again.
    if (checksum !== fingerprint(saved) || !isObject(saved.options)) throw new HarnessError("it was changed");
    const options = Object.entries(saved.options).map(([name, value]) => [
      name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
      value,
    ]);
    return { design: saved as unknown as Design, options: Object.fromEntries(options) };
  });
}

/** Under `--resume`: the newest run of this skill, and its options in place of those that were left out. */
export function resumed<Options extends Resumable>(
  kind: string,
  given: Options,
): { options: Options; earlier?: Earlier } {
  if (!given.resume) return { options: given };
  const folders = listRuns(given.root, [kind]).filter(isRunFolder);
  const isOfSubject = (folder: string): boolean => {
    const { skill, file } = readDesign(folder).options;
    return skill === (given.skill ?? skill) && file === (given.file ?? file);
  };
  const folder = folders.find(isOfSubject) ?? folders[0];
  if (!folder) {
    const runs = displayPath(join(given.root, "runs"));
    throw new HarnessError(`there is no run of 'skills ${kind}' in ${runs}/ to resume. Run it without --resume.`);
  }
  const { design, options } = readDesign(folder);
  const stated = Object.entries(given).filter(([, value]) => value !== undefined);
  const merged = { ...options, ...Object.fromEntries(stated) };
  const [lost] = Object.entries(merged).find(([, value]) => String(value).includes(SECRET_REPLACEMENT)) ?? [];
  if (lost) {
    const flag = `--${lost.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    throw new HarnessError(`that run's ${flag} held a credential, so it was not saved. Give it again.`);
  }
  return { options: merged as Options, earlier: { run: readRun(folder), design } };
}
