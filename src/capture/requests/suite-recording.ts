// The requests that belong to no one case are recorded for their suite, so that each case can be replayed alone.
import * as v from "valibot";
import type { Mask } from "../../core/mask.js";
import { canonicalJson, type JsonObject } from "../../platform/json.js";
import { listOf, STRINGS, TEXT } from "../../platform/schema.js";
import { mapTexts, withPlaceholders } from "../../redact/volatile.js";
import { validateStored } from "../../store/stored-json.js";
import { readSuiteFile, writeSuiteFile } from "../../store/suite-recordings.js";
import { answersAll, type MatchRules } from "./matcher.js";
import { RECORDED_REQUEST, type RecordedRequest } from "./recorded-request.js";

const SUITE_RECORDING = v.object({
  /** The suite's file, by which the requests that it makes as it loads are found. */
  file: v.optional(TEXT),
  /** The names of the variables that held the tools' credentials. Replay gives a placeholder to each that is not set. */
  variables: STRINGS,
  /** The variables that held base URLs. `--replay` sets each that is not set. */
  addresses: v.record(v.string(), TEXT, "an object"),
  http_calls: listOf(RECORDED_REQUEST),
});
export type SuiteRecording = v.InferOutput<typeof SUITE_RECORDING>;

/** Where a suite's masks are not known yet, this one lets the usual replacement stand for any value. */
const ANY_MASK: Mask = { field: "output" };

export function suiteRules(masks: readonly Mask[] = []): MatchRules {
  return { masks: masks.length > 0 ? masks : [ANY_MASK], ignore: [] };
}

/** `folder` is the root's `recordings`, or a saved run's folder. */
export function readSuiteRecording(folder: string, suiteName: string): SuiteRecording | undefined {
  return readSuiteFile(folder, suiteName, decodeSuiteRecording);
}

export function decodeSuiteRecording(json: JsonObject): SuiteRecording {
  return validateStored(SUITE_RECORDING, json);
}

const keyOf = ({ method, url, body, volatile = [] }: RecordedRequest): string =>
  canonicalJson(mapTexts([method, url, body], withPlaceholders(volatile)));

/** Adds those of `others` that are no request of `first`. */
export function withOthers(first: readonly RecordedRequest[], others: readonly RecordedRequest[]): RecordedRequest[] {
  const known = new Set(first.map(keyOf));
  return [...first, ...others.filter((one) => !known.has(keyOf(one)))];
}

/**
 * Brings a suite's recording up to date, after `rewritten` of its cases got new baselines. What the run did not request
 * stays while some case may still need it. It returns whether the file was written.
 */
export function updateSuiteRecording(
  folder: string,
  suiteName: string,
  { saved, fresh }: { saved: SuiteRecording | undefined; fresh: SuiteRecording },
  rewritten: "none" | "some" | "all",
): boolean {
  const { http_calls: before = [], variables: known = [] } = saved ?? {};
  const isComplete =
    answersAll(before, fresh.http_calls, suiteRules()) &&
    fresh.variables.every((name) => known.includes(name)) &&
    Object.keys(fresh.addresses).every((name) => saved?.addresses[name] === fresh.addresses[name]);
  // With no case rewritten, the saved responses are the ones that the cases were recorded with.
  const http_calls =
    rewritten === "none"
      ? withOthers(before, fresh.http_calls)
      : withOthers(fresh.http_calls, rewritten === "all" ? [] : before);
  const contentOf = (calls: readonly RecordedRequest[]): string =>
    calls
      .map((one) => keyOf(one) + canonicalJson([one.status, one.text, one.base64]))
      .sort()
      .join();
  if (isComplete && (rewritten === "none" || contentOf(http_calls) === contentOf(before))) return false;
  const variables = [...new Set([...known, ...fresh.variables])].sort();
  writeSuiteFile(folder, suiteName, {
    file: fresh.file,
    variables,
    addresses: { ...saved?.addresses, ...fresh.addresses },
    http_calls,
  } as JsonObject);
  return true;
}
