// Finds the changes between two baselines of a case that a reason alone doesn't cover.
import { type Acceptance, allowedValues, type Baseline, type Count, lacks, onlyWarns } from "../core/baseline.js";
import type { Grade } from "../core/grader.js";
import { type BlockingChange, type CaseRules, failureId } from "../core/run.js";
import { stepCount } from "../core/trace.js";
import { fingerprint } from "../platform/json.js";
import { plural } from "../platform/text.js";
import { exactDropTest } from "../stats/index.js";
import { hasRule, ratio } from "./case-gate.js";
import { writeChangedByCode } from "./code-writes.js";
import { brokenRule } from "./failures.js";
import { type Recorded, writeChanges } from "./write-changes.js";

/** A recorded pass rate has fallen if the chance that one agent gave both counts is at most this. */
const DROP_LEVEL = 0.05;

/** What the suite says of a case. Where it didn't load, the case's baseline stands in. */
export interface Definition {
  allowances: readonly string[] | undefined;
  assertions: readonly { id: string }[];
}

/** The acceptances that came with the newer baseline. One that the older already holds excuses nothing. */
export function newAcceptances(before: Baseline, after: Baseline): Acceptance[] {
  const isOld = ({ id, at }: Acceptance): boolean =>
    before.accepted?.some((old) => old.id === id && old.at === at) ?? false;
  return after.accepted?.filter((one) => !isOld(one)) ?? [];
}

/** Each change has the reason with which `after` accepts it, if it does. */
export function blockingChanges(
  before: Baseline,
  after: Baseline & Recorded,
  today: Definition = { allowances: after.allowances, assertions: after.verdicts },
): BlockingChange[] {
  const reasons = new Map(newAcceptances(before, after).map(({ id, reason }) => [id, reason]));
  const loosened = loosenings(before, today);
  const accepted = loosened.flatMap(({ id, allowance }) => (reasons.has(id) && allowance) || []);
  const trusted = [...(before.allowances ?? []), ...accepted];
  const recorded =
    before === after
      ? []
      : [...changedWrites(before, after, trusted), ...newFailures(before, after), ...fewerTrials(before, after)];
  if (before.history_from !== after.history_from) recorded.push(historyRestart(after.history_from));
  return [...recorded, ...loosened].map((one) => (reasons.has(one.id) ? { ...one, reason: reasons.get(one.id) } : one));
}

function changedWrites(before: Baseline, after: Recorded, trusted: readonly string[]): BlockingChange[] {
  const changes = writeChanges(before, after, trusted);
  // A field that the model varies is still held to what the model asked for, and code is held to its order.
  const byCode = changes.length === 0 && writeChangedByCode(before, after.trace, allowedValues(trusted, "ignore"));
  return (byCode ? [{ id: fingerprint(byCode), text: byCode }] : changes).map((one) => ({ ...one, kind: "write" }));
}

/** One lucky trial would hide a pass rate that fell, and later branches would lose the recorded noise. */
function fewerTrials(before: Baseline, after: Baseline): BlockingChange[] {
  const [was = 1, now = 1] = [before.noise?.trials, after.noise?.trials];
  const text = `it was recorded with ${plural(now, "trial")} in place of ${was}`;
  return now < was ? [{ id: `trials ${now}`, kind: "failure", text }] : [];
}

/** A history that starts anew forgets a decline, so it takes a reason. */
export function historyRestart(from: string | undefined): BlockingChange {
  return {
    id: `history ${from ?? "start"}`,
    kind: "failure",
    text: "its history starts anew, with any decline forgotten",
  };
}

/** The id of the change that an assertion was removed. */
export function droppedId(assertion: string): string {
  return `drops ${assertion}`;
}

/**
 * What the suite has loosened since a branch recorded its `own` baseline, beyond the changes that are `listed`. After the
 * merge, that would be held against the next branch.
 */
export function unrecordedLoosenings(
  own: Baseline,
  atBase: Baseline | undefined,
  today: Definition,
  listed: readonly BlockingChange[],
): BlockingChange[] {
  return loosenings(own, today).filter(
    ({ id, allowance }) =>
      !listed.some((one) => one.id === id) && !(allowance && atBase?.allowances?.includes(allowance)),
  );
}

function loosenings(before: Baseline, today: Definition): BlockingChange[] {
  const gone = before.verdicts.filter(({ id }) => !today.assertions.some((one) => one.id === id));
  const added = lacks(before, "allowances") ? [] : (today.allowances ?? []).filter((one) => loosens(one, before));
  return [
    ...added.map((allowance): BlockingChange => {
      return { id: `allows ${fingerprint(allowance)}`, kind: "loosening", text: `${allowance} was added`, allowance };
    }),
    ...gone.map(({ id, name }): BlockingChange => {
      return { id: droppedId(id), kind: "loosening", text: `${name} was removed or changed`, assertion: name };
    }),
  ];
}

function loosens(allowance: string, before: Baseline): boolean {
  if (before.allowances?.includes(allowance)) return false;
  const [kind = "", value = ""] = allowance.split(" ");
  const limits = allowedValues(before.allowances, kind).map(Number);
  if (kind === "maxFailures") return Number(value) > Math.max(0, ...limits);
  if (kind === "minPassRate") return Number(value) < Math.min(1, ...limits);
  // A new assertion that only warns takes nothing away.
  if (kind === "warn") return before.verdicts.some(({ id }) => allowance.endsWith(`(${id})`));
  // No request was replayed or checked for such a baseline, so the settings for requests take nothing from it.
  return before.trace.http_calls !== undefined || !["reads", "passThrough", "allowOutage"].includes(kind);
}

export function countOfAssertion({ noise, verdicts }: Baseline, id: string): Count | undefined {
  const passed = verdicts.find((one) => one.id === id)?.passed ?? undefined;
  return noise?.assertions[id] ?? (passed === undefined ? undefined : { passed: Number(passed), trials: 1 });
}

/** The assertions that failed in all of a baseline's trials, as changes that can be accepted. */
export function recordedFailures(baseline: Baseline): BlockingChange[] {
  return baseline.verdicts
    .filter(({ id }) => countOfAssertion(baseline, id)?.passed === 0 && !onlyWarns(baseline, id))
    .map(({ id, name }) => ({ id: failureId({ id }), kind: "failure", text: `${name} fails` }));
}

function newFailures(before: Baseline, after: Baseline): BlockingChange[] {
  if (stepCount(before.trace) > 0 && stepCount(after.trace) === 0 && before.noise?.spread.steps?.min !== 0)
    return [
      { id: "no calls", kind: "failure", text: "it had calls, and none is seen now" },
      ...failedChecks(before, after),
    ];
  return failedChecks(before, after);
}

export function hasDropped(was: Count, now: Count): boolean {
  return exactDropTest([{ before: was, now }]) <= DROP_LEVEL;
}

function failedChecks(before: Baseline, after: Baseline): BlockingChange[] {
  // A rule of the suite's says how many failures it takes.
  const rules = recordedRules(after);
  const isRuled = hasRule(rules);
  const drop = (name: string, was: Count, now: Count): BlockingChange[] => {
    const text = `${name} passed ${ratio(was)}, and now ${ratio(now)}`;
    return !isRuled && hasDropped(was, now) ? [{ id: fingerprint(text), kind: "failure", text }] : [];
  };
  const failures = after.verdicts.flatMap(({ id, name }): BlockingChange[] => {
    const [was, now] = [countOfAssertion(before, id), countOfAssertion(after, id)];
    if (!now || was?.passed === 0 || onlyWarns(was ? before : after, id)) return [];
    if (now.passed > 0) return was ? drop(name, was, now) : [];
    const isProved = !was || was.passed === was.trials || now.trials === 1 || hasDropped(was, now);
    return isProved ? [{ id: failureId({ id }), kind: "failure", text: `${name} now fails` }] : [];
  });
  if (failures.length > 0 || !after.noise) return failures;
  if (isRuled) return brokenRule(rules, after.noise.trials - after.noise.passed) ? lowerCount(before, after) : [];
  return before.noise ? drop("the case", before.noise, after.noise) : [];
}

function recordedRules({ allowances, noise }: Baseline): CaseRules {
  const [max_failures, min_pass_rate] = ["maxFailures", "minPassRate"].map((kind) =>
    allowedValues(allowances, kind).map(Number).at(0),
  );
  return { repeats: noise?.trials ?? 1, max_failures, min_pass_rate };
}

/** Any fall of the recorded pass rate, as a change that can be accepted. */
export function lowerCount(before: Baseline, { noise: now }: Baseline): BlockingChange[] {
  const was = before.noise ?? { passed: Number(recordedFailures(before).length === 0), trials: 1 };
  if (!now || now.passed * was.trials >= was.passed * now.trials) return [];
  const text = `the case passed ${ratio(was)}, and now ${ratio(now)}`;
  return [{ id: fingerprint(text), kind: "failure", text }];
}

/** The assertions that compare with the baseline, and that failed against it in all of these trials. */
export function relativeFailures(trials: readonly { grades: readonly Grade[] }[]): BlockingChange[] {
  const fails = ({ relative, warning, status }: Grade): boolean => relative === true && !warning && status === "fail";
  return (trials[0]?.grades ?? [])
    .filter(({ id }) => trials.every(({ grades }) => grades.some((grade) => grade.id === id && fails(grade))))
    .map((grade) => ({ id: failureId(grade), kind: "failure", text: `${grade.name} now fails: ${grade.reason}` }));
}

/** The acceptances that a rewritten baseline keeps. Those of writes and settings excuse nothing once they no longer fit. */
export function carriedAcceptances(existing: Baseline, fresh: Baseline, grades: readonly Grade[]): Acceptance[] {
  const stillFailing = new Set(fresh.verdicts.filter(({ passed }) => passed === false).map(failureId));
  const stillAlike = new Set(grades.filter(({ status }) => status !== "fail" && status !== "error").map(failureId));
  return (existing.accepted ?? []).filter(({ id }) =>
    id.startsWith("fails ") ? stillFailing.has(id) : !id.startsWith("differs ") || stillAlike.has(id),
  );
}
