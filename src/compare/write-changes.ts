// Finds the writes that differ from a baseline's beyond its recorded noise, whether the model or the code changed them.
import { allowedValues, type Baseline, finishedTrials, type VariedField, type VariedWrite } from "../core/baseline.js";
import type { HttpCall, Trace } from "../core/trace.js";
import { groupBy } from "../platform/group-by.js";
import { fingerprint, type Json, jsonEqual } from "../platform/json.js";
import { truncate } from "../platform/text.js";
import { exactDropTest, exactRiseTest } from "../stats/index.js";
import { comparable, comparablePair } from "./behaviour.js";
import { describeValueChange, previewValue, spellInvisible } from "./diff-wording.js";
import { requestName } from "./requests.js";
import { isSameTrace } from "./same-trace.js";
import { borrowedNoise, hashOf, isWithinNoise, WRITE_ORDER, withoutReads } from "./write-noise.js";
import { type ReadRules, readRulesOf, swappedKinds, type Write, writesOf } from "./writes.js";

/** A write is made more or less often if the chance that one agent gave both counts is at most this. */
const COUNT_LEVEL = 0.05;
const MAX_FIELDS_SHOWN = 4;

export interface WriteChange {
  /** It stays the same for as long as the write differs in just this way. */
  id: string;
  text: string;
}

/** A baseline keeps only fingerprints of the trials that it doesn't store. `record` still has them, as `samples`. */
export type Recorded = Pick<Baseline, "trace" | "noise" | "allowances"> & { samples?: readonly Trace[] };

/** One write on one side of the comparison. */
interface Side {
  write: Write | undefined;
  varied: VariedWrite | undefined;
  trials: number;
  samples?: Write[];
}

/** `trusted` are the allowances that may hide a difference. A branch's own are among them only once they are accepted. */
export function writeChanges(before: Baseline, after: Recorded, trusted: readonly string[] | undefined): WriteChange[] {
  if (isSameTrace(before.trace, after.trace) && !after.noise) return [];
  const ignore = allowedValues(trusted, "ignore");
  const rules = rulesFor(before, after, allowedValues(trusted, "reads"));
  const [left, right] = comparablePair(before, after.trace, ignore);
  const [old, now] = [writesOf(left, rules), writesOf(right, rules)];
  // Noise and ids need a form of dates and ids that doesn't depend on the other side.
  const steady = writesOf(comparable(after.trace, ignore), rules);
  const samples = after.samples?.map((trace) => writesOf(comparable(trace, ignore), rules)) ?? [];
  const reads = allowedValues(trusted, "reads");
  const recorded = withoutReads(after.noise?.varied_writes, reads);
  const known =
    before.noise && !before.noise.varied_writes
      ? borrowedNoise(before.noise, old, recorded)
      : withoutReads(before.noise?.varied_writes, reads);
  const isKnownComparable = (!before.noise || before.noise.varied_writes) && before.trace.http_calls;
  const varied = new Map([...recorded].filter(([key]) => isKnownComparable || known.has(key)));

  const keys = new Set([...now.keys(), ...old.keys(), ...known.keys(), ...varied.keys()]);
  keys.delete(WRITE_ORDER);
  const changes = [...keys].flatMap((key): WriteChange[] => {
    const was: Side = { write: old.get(key), varied: known.get(key), trials: trialsOf(before) };
    const is: Side = { write: now.get(key), varied: varied.get(key), trials: trialsOf(after) };
    is.samples = samples.flatMap((writes) => writes.get(key) ?? []);
    const found = differenceOf(was, is, steady.get(key) ?? is.write);
    const name = writeName((is.write ?? was.write)?.name ?? key);
    return found ? [{ id: fingerprint([key, found.facts]), text: `${name}: ${found.text}` }] : [];
  });
  const swapped = known.has(WRITE_ORDER) ? undefined : swappedKinds(old, now);
  if (swapped) changes.push({ id: fingerprint(swapped), text: spellInvisible(swapped.join(" now comes before ")) });
  return changes;
}

/** The text of a change starts with this. */
export function writeName(name: string): string {
  return spellInvisible(truncate(name, 120));
}

function trialsOf({ noise }: Recorded): number {
  return noise ? finishedTrials(noise) : 1;
}

/** Where `reads` was edited, one side calls a request a read and the other a write. It is a read if the edit is trusted. */
function rulesFor(before: Recorded, after: Recorded, trustedReads: readonly string[]): ReadRules {
  const rules = readRulesOf([before.trace], [after.trace], trustedReads);
  const [was = [], is = []] = [before, after].map(({ allowances }) => allowedValues(allowances, "reads"));
  if (jsonEqual(was, is)) return rules;
  const [old, now] = [before, after].map(({ trace }: { trace: Trace }) => groupBy(trace.http_calls ?? [], requestName));
  const areReads = (calls: readonly HttpCall[] | undefined): boolean | undefined => calls?.every(({ read }) => read);
  const isTrusted = is.every((pattern) => trustedReads.includes(pattern));
  const isReadRequest = (call: HttpCall): boolean => {
    const [wasRead, isRead] = [old, now].map((side) => areReads(side?.get(requestName(call))));
    const isDisputed = wasRead !== undefined && isRead !== undefined && wasRead !== isRead;
    return isDisputed ? isTrusted && isRead : rules.isReadRequest(call);
  };
  return { ...rules, isReadRequest };
}

function madeIn({ write, varied, trials }: Side): number {
  return varied ? (varied.made ?? trials) : write ? trials : 0;
}

/** `facts` leave out what varies on the newer side, so that recording it again keeps an accepted change the same. */
function differenceOf(was: Side, is: Side, steady: Write | undefined): { text: string; facts: unknown } | undefined {
  const factOf = (path: string): string => {
    const field = is.varied?.fields[path];
    return field ? (field.values?.join() ?? "any") : hashOf(steady?.fields.get(path));
  };
  const paths = [was, is].flatMap(({ write, varied }) => [
    ...(write?.fields.keys() ?? []),
    ...Object.keys(varied?.fields ?? {}),
  ]);
  const [madeBefore, made] = [madeIn(was), madeIn(is)];
  const share = made < is.trials ? ` in ${made} of ${is.trials} trials` : "";
  if (madeBefore === 0) {
    const shown = describeFields(is.write ?? is.samples?.[0]);
    const facts = [share !== "", [...new Set(paths)].sort().map((path) => [path, factOf(path)])];
    return made === 0 ? undefined : { text: `added${share}${shown && `, with ${shown}`}`, facts };
  }
  const counts = [{ before: { passed: madeBefore, trials: was.trials }, now: { passed: made, trials: is.trials } }];
  const isRecounted =
    madeBefore === was.trials
      ? made < is.trials
      : is.trials > 1 && Math.min(exactDropTest(counts), exactRiseTest(counts)) <= COUNT_LEVEL;
  const recount = `made in ${made} of ${is.trials} trials, and before in ${madeBefore} of ${was.trials}`;
  if (made === 0) return isRecounted ? { text: "no longer made", facts: "removed" } : undefined;

  const fields = [...new Set(paths)].sort().flatMap((path) => {
    const text = describeField(path, was, is, steady);
    return text ? [{ text: `${fieldName(path)} ${text}`, fact: [path, originOf(path, was), factOf(path)] }] : [];
  });
  if (fields.length === 0 && !isRecounted) return undefined;
  const text = listed([...fields.map((field) => field.text), ...(isRecounted ? [recount] : [])]);
  return { text, facts: [isRecounted && made < is.trials, fields.map(({ fact }) => fact)] };
}

function originOf(path: string, { write }: Side): string {
  return hashOf(write?.fields.get(path));
}

function describeField(path: string, was: Side, is: Side, steady: Write | undefined): string | undefined {
  const [before, after] = [was.write?.fields.get(path), is.write?.fields.get(path)];
  const known = was.varied?.fields[path];
  const isRecorded = (value: Json | undefined): boolean =>
    ((was.write !== undefined || !known) && jsonEqual(before, value)) || isWithinNoise(known, value);
  if (is.write && !isRecorded(after) && !isWithinNoise(known, steady?.fields.get(path)))
    return describeValueChange({ path, before, after }, path === "address" ? 80 : 48);
  // The stored trial may be the one in which nothing went wrong.
  const field = is.varied?.fields[path];
  if (!field || staysWithin(field, known, hashOf(before), isRecorded)) return undefined;
  const other = field.range ? undefined : is.samples?.find(({ fields }) => !isRecorded(fields.get(path)));
  if (other) return `${describeValueChange({ path, before, after: other.fields.get(path) }, 48)} in some trials`;
  const range = field.range && (field.range[0] === field.range[1] ? field.range[0] : field.range.join(" to "));
  return range === undefined ? "now takes other values in some trials" : `is now ${range} in some trials`;
}

function staysWithin(
  field: VariedField,
  known: VariedField | undefined,
  recordedHash: string,
  isRecorded: (value: Json) => boolean,
): boolean {
  if (known && !known.values) return true;
  if (field.values?.every((hash) => hash === recordedHash || known?.values?.includes(hash))) return true;
  return Boolean(known?.range && field.range?.every(isRecorded));
}

export function describeFields(write: Write | undefined): string {
  const fields = [...(write?.fields ?? [])].filter(([path, value]) => isWorthShowing(path, value));
  return listed(fields.map(([path, value]) => `${fieldName(path)} ${previewValue(value, 48)}`));
}

function isWorthShowing(path: string, value: Json): boolean {
  return path !== "method" && path !== "address" && typeof value !== "object";
}

function fieldName(path: string): string {
  return spellInvisible(truncate(path.replace(/^body\./, ""), 80));
}

function listed(texts: readonly string[]): string {
  const more = texts.length - MAX_FIELDS_SHOWN;
  return [...texts.slice(0, MAX_FIELDS_SHOWN), ...(more > 0 ? [`and ${more} more`] : [])].join(", ");
}

/** The first write of a live trial that lies outside its baseline's noise. An older file may not say what varied. */
export function writeOutsideNoise(
  baseline: Baseline,
  trace: Trace,
  allowances: string[] | undefined,
  ignore: readonly string[],
): string | undefined {
  const { noise } = baseline;
  if (trace.error !== null || (noise && !noise.varied_writes && noise.varied.length > 0)) return undefined;
  const trusted = [...(allowances ?? []), ...ignore.map((path) => `ignore ${path}`)];
  return writeChanges(baseline, { trace, allowances }, trusted)[0]?.text;
}
