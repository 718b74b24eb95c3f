import { existsSync } from "node:fs";
import { factoryName } from "../../agents/coding/adapter.js";
import { AGENT_SPECS } from "../../agents/coding/table.js";
import { priceCalls } from "../../capture/providers/prices.js";
import { type Baseline, FORMAT_VERSION, fullName } from "../../core/baseline.js";
import type { Mask } from "../../core/mask.js";
import { buildTrace, type Trace } from "../../core/trace.js";
import { currentCredentials, loadEnvironment } from "../../engine/environment.js";
import { catchHarnessError, HarnessError, isHarnessError } from "../../platform/errors.js";
import { writeNew } from "../../platform/files.js";
import { jsonEqual, tryParseJson } from "../../platform/json.js";
import { checkMask, isForAllOfAPart, maskingOf, maskPatterns, maskTrace } from "../../redact/masks.js";
import { secretsFinder } from "../../redact/source-secrets.js";
import { encodeBaseline, parseBaseline } from "../../store/baseline-format.js";
import { diskBaselines, nameOfFile, writeBaseline } from "../../store/baselines.js";
import { caseFile, foldCase } from "../../store/names.js";
import { initRoot } from "../../store/root.js";
import { shareTexts } from "../../store/share.js";
import { NewerFormatError } from "../../store/stored-json.js";
import { findSuiteFile, type SuiteFile } from "./existing-suite.js";
import { type ReadFiles, readFiles } from "./files.js";
import type { Imported } from "./imported.js";
import { caseNames } from "./names.js";
import { caseLines, gradersOf, maskLines, type StarterCase, starterSuite } from "./starter-suite.js";

const MASKED_FIELDS = ["input", "output", "turns", "llm_calls", "tool_calls", "error"];
const ADAPTERS = new Map(AGENT_SPECS.map((spec) => [spec.name, factoryName(spec)]));

export interface ImportOptions {
  root: string;
  files: readonly string[];
  suite: string;
  /** The config's `files`, where the suite may already be. */
  defaultFiles?: readonly string[];
  /** The suite file. Default: the one that has the suite, else `suites/<suite>.ts`. */
  output?: string;
  /** This names the case, if there is only one trace. */
  caseName?: string;
  /** Traces that hold no input get this one. */
  input?: string;
  /** What these regular expressions match is removed. */
  masks?: readonly string[];
  force?: boolean;
  dryRun?: boolean;
}

export interface ImportedCase extends StarterCase {
  format: string;
  /** `kept` means that a different baseline already has this name. */
  written: "created" | "updated" | "unchanged" | "kept";
  notes: string[];
}

export interface ImportResult extends Omit<ReadFiles, "traces" | "secrets"> {
  cases: ImportedCase[];
  suite: { file: string; isNew: boolean; missing?: { code: string; graders: string[]; isWhole: boolean } };
}

/** Turns traces into baselines and a suite. It never replaces a suite file, nor a baseline without `force`. */
export async function importTraces(options: ImportOptions): Promise<ImportResult> {
  if (options.suite.trim() === "" || options.caseName?.trim() === "") {
    throw new HarnessError("--suite and --case each need a name, such as --suite incidents.");
  }
  const ownMasks = (options.masks ?? []).flatMap((pattern) => MASKED_FIELDS.map((field) => ({ field, pattern })));
  ownMasks.forEach(checkMask);
  loadEnvironment();
  const { traces, leftOut, problems, secrets } = readFiles(options.files);
  if (traces.length === 0) {
    const causes = [...problems, ...leftOut];
    throw new HarnessError(
      causes.length > 0 ? `nothing was imported.\n${causes.join("\n")}` : "the files hold no span.",
    );
  }
  if (options.caseName !== undefined && traces.length > 1) {
    throw new HarnessError(`--case names one trace, and the files hold ${traces.length}. Leave it out.`);
  }

  const suiteFile = await findSuiteFile(options.suite, options.output, options.defaultFiles ?? []);
  const masks = [...suiteFile.masks, ...ownMasks];
  const credentials = currentCredentials();
  const scrub = maskingOf([...credentials, ...secrets]).text;
  const names = options.caseName ? [options.caseName] : caseNames(traces, (name) => scrub(maskPatterns(name, masks)));
  const decide = writeDecider(options);
  const secretsIn = secretsFinder(secrets);
  const cases: ImportedCase[] = [];
  for (const [at, found] of traces.entries()) {
    const whole = withMaskedLabels(await completeTrace(found, names[at] as string, options), masks);
    const masking = maskTrace(whole, masks, [...credentials, ...secretsIn(whole)]);
    const trace = { ...masking.trace, run_id: scrub(masking.text(whole.run_id)) };
    const notes = found.notes.map((note) => scrub(maskPatterns(masking.text(note), masks.filter(isForAllOfAPart))));
    if (masking.scrubbed()) notes.push("a credential was found, and is written as <secret>");
    if (trace.input === null) notes.push("the trace holds no input: give it with --input, or in the suite");
    const { format } = found;
    cases.push({ trace, format, adapter: ADAPTERS.get(format), written: decide(baselineOf(trace, format)), notes });
  }

  const suite = describeSuite(suiteFile, options.suite, cases, ownMasks);
  const result = { cases, leftOut, problems, suite };
  if (options.dryRun) return result;
  initRoot(options.root);
  for (const { trace, format, written } of cases) {
    if (written === "created" || written === "updated")
      writeBaseline(options.root, baselineOf(trace, format), undefined);
  }
  shareTexts(options.root, [{ suite_name: options.suite }]);
  if (suite.isNew) writeNew(suiteFile.file, starterSuite(options.suite, cases, ownMasks));
  return result;
}

async function completeTrace({ trace }: Imported, name: string, options: ImportOptions): Promise<Trace> {
  await priceCalls(trace.llm_calls ?? []);
  const input = trace.input ?? options.input ?? null;
  return buildTrace({
    ...trace,
    suite_name: options.suite,
    case_name: name,
    input,
    turns: trace.turns?.map((turn, at) => (at === 0 ? { ...turn, input } : turn)),
  });
}

/** No mask's field reaches a trace's id or its spans, but in a tracing product these hold whatever the app chose. */
function withMaskedLabels(trace: Trace, masks: readonly Mask[]): Trace {
  const masked = (text: string): string => maskPatterns(text, masks.filter(isForAllOfAPart));
  for (const span of trace.spans ?? []) {
    for (const key of ["name", "agent", "error"] as const) if (span[key]) span[key] = masked(span[key]);
  }
  return { ...trace, run_id: masked(trace.run_id) };
}

/** An imported baseline has no verdicts, since each run works them out with its own graders. */
function baselineOf(trace: Trace, format: string): Baseline {
  return { trace, format_version: FORMAT_VERSION, imported_from: format, verdicts: [], judgements: [], unknown: {} };
}

function writeDecider({ root, force }: ImportOptions): (baseline: Baseline) => ImportedCase["written"] {
  const disk = diskBaselines(root);
  const onDisk = new Map(disk.files().map((file) => [foldCase(file.normalize("NFC")), file]));
  return (baseline) => {
    const file = caseFile(baseline.trace);
    const existing = onDisk.get(foldCase(file));
    if (existing === undefined) return "created";
    if (existing.normalize("NFC") !== file) {
      throw new HarnessError(
        `${disk.label(existing)} differs from ${file} only in letter case. Give another --suite or --case.`,
      );
    }
    const text = disk.text(existing) ?? "";
    const read = catchHarnessError(() => parseBaseline(text, disk.label(existing), disk.shared(existing)));
    const asJson = (one: Baseline): unknown => JSON.parse(JSON.stringify(encodeBaseline(one)));
    if (!isHarnessError(read) && jsonEqual(asJson(read), asJson(baseline))) return "unchanged";
    if (!force) return "kept";
    const { suite_name, case_name } = baseline.trace;
    const owner = nameOfFile(disk, existing);
    // If the file can't be parsed, `owner` comes from its path and proves nothing.
    if (!jsonEqual(owner, { suite_name, case_name }) && tryParseJson(text) !== undefined) {
      throw new HarnessError(
        `${disk.label(existing)} is the baseline of ${fullName(owner)}. Give another --suite or --case.`,
      );
    }
    if (read instanceof NewerFormatError) throw read;
    return "updated";
  };
}

function describeSuite(
  { file, suite }: SuiteFile,
  name: string,
  cases: StarterCase[],
  masks: Mask[],
): ImportResult["suite"] {
  if (!suite && !existsSync(file)) return { file, isNew: true };
  if (!suite)
    return { file, isNew: false, missing: { code: starterSuite(name, cases, masks), graders: [], isWhole: true } };
  const known = new Set(suite.cases.map(({ name }) => name));
  const absent = cases.filter(({ trace }) => !known.has(trace.case_name));
  const lacked = masks.filter((mask) => !suite.mask?.some((own) => jsonEqual(own, mask)));
  const lines = [...absent.flatMap(caseLines), ...maskLines(lacked)];
  if (lines.length === 0) return { file, isNew: false };
  return { file, isNew: false, missing: { code: `${lines.join("\n")}\n`, graders: gradersOf(absent), isWhole: false } };
}
