import { installHooks } from "../capture/clients/install.js";
import { withoutCapture } from "../capture/current-trial.js";
import { watchVolatileSources } from "../capture/volatile/hooks.js";
import { isSuite, type LoadedSuite, type Suite } from "../core/suite.js";
import { HarnessError, messageOf } from "../platform/errors.js";
import { displayPath } from "../platform/paths.js";
import { findSuiteFiles } from "../suites/discover.js";
import { importFile } from "../suites/import-file.js";
import { loadSuiteFile } from "../suites/load.js";
import { explainLoadError } from "../suites/load-error.js";
import { validateSuite } from "../suites/validate.js";
import { expectsOnlyRenames } from "./baselines/rename-forecast.js";
import { withinLimit } from "./clock.js";
import { type RunContext, withContext } from "./context.js";
import { loadEnvironment, scrub } from "./environment.js";
import type { AnyRunOptions } from "./options.js";

const LOAD_LIMIT_MS = 5 * 60_000;

export interface Loaded {
  suites: (LoadedSuite & { only?: string[] })[];
  /** There is one for each file that didn't load. The other files still run. */
  problems: string[];
}

/** Reads `.env`, and then imports a file of the user's that is not a suite, such as the config. */
export async function importUserFile(path: string): Promise<Record<string, unknown>> {
  loadEnvironment();
  return importFile(path).catch((error: unknown) => {
    throw new HarnessError(scrub(`${displayPath(path)}: ${explainLoadError(error)}`), { cause: error });
  });
}

export async function loadSuites(options: AnyRunOptions, { root, networks, suiteFiles }: RunContext): Promise<Loaded> {
  installHooks();
  watchVolatileSources();
  const loaded: Loaded = { suites: (options.suites ?? []).map(givenSuite), problems: [] };
  for (const { suite } of loaded.suites) networks.loaded(suite, undefined);
  if (options.suites && !options.files?.length) return loaded;

  const files = filesAndCases(options.files?.length ? options.files : (options.defaultFiles ?? []));
  let forecast: Promise<boolean> | undefined;
  // Where git can't tell, the writes are sent, as in any live run.
  const onlyRenames = (): Promise<boolean> =>
    (forecast ??= withoutCapture(() => expectsOnlyRenames(root, files, options).catch(() => false)));
  for (const [file, only] of files) {
    const shown = displayPath(file);
    suiteFiles.add(file);
    try {
      const limit = {
        name: shown,
        what: "loading it",
        ms: LOAD_LIMIT_MS,
        signal: options.signal,
        network: networks.ofFile(shown, options.isRecord ? onlyRenames : undefined),
      };
      for (const suite of await withinLimit(limit, () => loadSuiteFile(file))) {
        networks.loaded(suite, shown);
        if (!loaded.suites.some((earlier) => earlier.suite === suite)) loaded.suites.push({ suite, file, only });
      }
    } catch (error) {
      options.signal?.throwIfAborted();
      // What a client throws on a request that we refused would send the user looking for a fault in the file.
      loaded.problems.push(scrub(networks.missesOfFiles.get(shown) ?? `${shown}: ${messageOf(error)}`));
    } finally {
      networks.fileEnded();
    }
  }
  if (loaded.suites.length === 0) throw new HarnessError(loaded.problems.join("\nerror: "));
  requireDistinctNames(loaded.suites);
  return loaded;
}

/** Loads suites for a command that only reads their definitions, and so needs no key. */
export function inspectSuites(options: AnyRunOptions): Promise<Loaded> {
  return withContext({ root: options.root, callsNoModel: true }, (context) => loadSuites(options, context));
}

function givenSuite(suite: Suite): LoadedSuite {
  if (!isSuite(suite)) throw new HarnessError("'suites' takes what suite({…}) returns.");
  validateSuite(suite);
  return { suite, file: undefined };
}

/** Maps each file to the cases that `FILE::case` named in it, or to undefined if all its cases run. */
function filesAndCases(patterns: readonly string[]): Map<string, string[] | undefined> {
  const split = patterns.map((pattern) => /^(.+?)::(.+)$/s.exec(pattern)?.slice(1) ?? [pattern]);
  const files = new Map<string, string[] | undefined>();
  const whole = split.flatMap(([path = "", name]) => (name === undefined ? [path] : []));
  if (whole.length > 0 || patterns.length === 0) for (const file of findSuiteFiles(whole)) files.set(file, undefined);
  for (const [path = "", name] of split) {
    if (name === undefined) continue;
    for (const file of findSuiteFiles([path]))
      files.set(file, files.has(file) ? files.get(file)?.concat(name) : [name]);
  }
  return files;
}

/** Two suites of one name would share a folder, and each would call the other's baselines obsolete. */
function requireDistinctNames(suites: readonly LoadedSuite[]): void {
  const files = new Map<string, string>();
  for (const { suite, file } of suites) {
    const [here, there] = [file ? displayPath(file) : "the call", files.get(suite.name)];
    if (there)
      throw new HarnessError(`${here}: the suite name '${suite.name}' is also used in ${there}. Rename one of them.`);
    files.set(suite.name, here);
  }
}
