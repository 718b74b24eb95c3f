import * as v from "valibot";
import type { Judgement } from "../../core/baseline.js";
import type { Judging } from "../../core/grader.js";
import { describeError, HarnessError, isHarnessError } from "../../platform/errors.js";
import { asText, fingerprint, isObject, type Json, toJsonValue, tryParseJson } from "../../platform/json.js";
import { BOOLEAN, numberFrom, oneOf } from "../../platform/schema.js";
import { truncate } from "../../platform/text.js";
import { isKeylessReplay, type ModelChoice, resolveModel } from "./model.js";
import { quoteAsData, type Section } from "./prompt.js";
import { parseJsonReply } from "./reply.js";

/** What a judge function is asked. All its text is masked. */
export interface JudgeQuestion {
  /** `pass` wants `passed`, `score` a `score` from 0 to 1, and `compare` the `better` of two. */
  kind: "pass" | "score" | "compare";
  rubric: string;
  /** What to judge, by label: `input` and `output`, `run`, `text`, or `input`, `A` and `B`. */
  texts: Record<string, string>;
  /** The prompt that a model would get. */
  prompt: string;
  signal: AbortSignal;
}

type Choice = "A" | "B" | "tie";

/** A verdict, or as a string a model's reply to `prompt`. */
export type JudgeAnswer =
  boolean | number | string | (({ passed: boolean } | { score: number } | { better: Choice }) & { reason?: string });

type JudgeFunction = ((question: JudgeQuestion) => JudgeAnswer | Promise<JudgeAnswer>) & {
  /** With a version, the function's saved verdicts are reused. Change it when the function would judge otherwise. */
  version?: string;
};

/** `openaiJudge()`, `anthropicJudge()`, `"provider:model"`, a coding agent or a function. */
export type Judge = ModelChoice | JudgeFunction;

export interface Question {
  kind: JudgeQuestion["kind"];
  rubric: string;
  /** Masked, and free of anything that differs between two runs that behave alike. */
  sections: readonly Section[];
}

interface AnswerFormat {
  task: string;
  field: string;
  values: string;
  schema: v.GenericSchema;
}

const ANSWER_FORMATS: Record<Question["kind"], AnswerFormat> = {
  pass: {
    task: "Decide whether the work of an AI agent, shown below, meets this rubric.",
    field: "passed",
    values: "true or false",
    schema: BOOLEAN,
  },
  score: {
    task: "Score the work of an AI agent, shown below, against this rubric: 0 is not met at all, and 1 is fully met.",
    field: "score",
    values: "a number from 0 to 1",
    schema: numberFrom(0, 1),
  },
  compare: {
    task:
      "Below are two answers of an AI agent, A and B. Decide which better meets this rubric. " +
      "Their order and length mean nothing, and answers that meet it about equally are a tie.",
    field: "better",
    values: '"A", "B" or "tie"',
    schema: oneOf(["A", "B", "tie"]),
  },
};

const MAX_REASON_LENGTH = 2000;
const REASON_PLACEHOLDER = "one or two sentences";

/**
 * Returns the saved verdict, or else asks the judge, once in a run however many trials need the answer.
 * Returns `undefined` if no verdict is saved and no judge may be called.
 * A verdict may have been saved under any of `keys`, and is kept under the first.
 */
export async function askJudge(
  question: Question,
  judge: Judge | undefined,
  judging: Judging,
  signal: AbortSignal,
  keys: readonly string[] = [fingerprint([question.kind, question.rubric, question.sections])],
): Promise<Judgement | undefined> {
  const key = keys[0] as string;
  const saved = judging.recorded
    .filter((old) => keys.includes(old.key) && v.is(ANSWER_FORMATS[question.kind].schema, old.verdict))
    .map((old) => ({ ...old, key }));
  const savedBy = (name: string): Judgement | undefined => saved.find((old) => old.judge === name);
  const ask = async (): Promise<Judgement> => {
    const [name, rubric] = [nameOf(judge), judging.mask(question.rubric)];
    const answer = await callJudge({ ...question, rubric }, judge, judging, signal);
    return { key, judge: name, rubric, ...readAnswer(answer, question, name, judging) };
  };
  const isRunnable = judging.runsFunctions && typeof judge === "function";
  let judgement: Judgement | undefined;
  // What a function calls or closes over may have changed, and its name doesn't show that. No trial takes another's
  // answer, since its own recording must hold the function's requests.
  if (isRunnable && judge.version === undefined) judgement = await ask();
  // With no key, the default judge is unknown, so any saved verdict counts. A named judge must have given its own.
  else if (judging.offline && !isRunnable) judgement = judge === undefined ? saved[0] : savedBy(nameOf(judge));
  else if (judge === undefined && saved[0] && isKeylessReplay()) judgement = saved[0];
  else {
    const name = nameOf(judge);
    judgement = savedBy(name) ?? (await askOnce(judging.asked, `${identityOf(judge)} ${name} ${key}`, signal, ask));
  }
  if (judgement) judging.keep(judgement);
  return judgement;
}

/** A function's source is part of its name, so that editing it invalidates its saved verdicts. */
function nameOf(judge: Judge | undefined): string {
  if (typeof judge !== "function") return resolveModel(judge).name;
  return `${judge.name || "function"}#${fingerprint(`${judge}${judge.version ?? ""}`).slice(0, 6)}`;
}

const functionIds = new Map<JudgeFunction, number>();

/** Two closures of one function share a name, but may judge differently, so each gets a number. */
function identityOf(judge: Judge | undefined): number {
  if (typeof judge !== "function") return 0;
  if (!functionIds.has(judge)) functionIds.set(judge, functionIds.size + 1);
  return functionIds.get(judge) as number;
}

async function askOnce(
  asked: Judging["asked"],
  id: string,
  signal: AbortSignal,
  ask: () => Promise<Judgement>,
): Promise<Judgement> {
  // The trial that asked first may have been cut short, which is no fault of this one.
  const shared = asked.has(id) ? await asked.get(id)?.catch(() => undefined) : undefined;
  if (shared) return shared;
  signal.throwIfAborted();
  const asking = ask();
  asked.set(id, asking);
  return asking;
}

function promptFor({ kind, rubric, sections }: Question): string {
  const { task, field, values } = ANSWER_FORMATS[kind];
  return [
    task,
    `Rubric: ${rubric}`,
    quoteAsData(sections),
    "Judge by the rubric alone. Reply with one JSON object and nothing else, your reason first:\n" +
      `{"reason": "${REASON_PLACEHOLDER}", "${field}": ${values}}`,
  ].join("\n\n");
}

async function callJudge(
  question: Question,
  judge: Judge | undefined,
  judging: Judging,
  signal: AbortSignal,
): Promise<Json> {
  const prompt = promptFor(question);
  if (typeof judge !== "function") {
    const { text, costUsd } = await resolveModel(judge).complete(prompt, { fetch: judging.fetch, signal });
    judging.spend(costUsd);
    return text;
  }
  const { kind, rubric, sections } = question;
  try {
    return toJsonValue(await judge({ kind, rubric, texts: Object.fromEntries(sections), prompt, signal }));
  } catch (error) {
    throw isHarnessError(error) ? error : new HarnessError(`the judge ${nameOf(judge)} threw ${describeError(error)}`);
  }
}

/** Only the verdict's own field counts, with a value of the right type and range. Nothing is guessed from words. */
function readAnswer(
  answer: Json,
  question: Question,
  name: string,
  judging: Judging,
): Pick<Judgement, "verdict" | "reason"> {
  const { field, values, schema } = ANSWER_FORMATS[question.kind];
  const shown = question.sections.map(([, text]) => text).join("\n");
  const parsed = typeof answer === "string" ? parseJsonReply(answer, shown, field) : answer;
  const { [field]: given, reason } = isObject(parsed) ? parsed : { [field]: parsed };
  // A model that only copies the format also copies its first value, which would pass everything.
  if (typeof reason === "string" && reason.trim().replace(/\.$/, "").toLowerCase() === REASON_PLACEHOLDER) {
    throw new HarnessError(
      `the judge ${name} gave no verdict: it copied the example answer from its prompt. Choose a stronger model.`,
    );
  }
  // Small models put quotes around a boolean or a number.
  const verdict = typeof given === "string" ? (tryParseJson(given.toLowerCase()) ?? given) : given;
  if (!v.is(schema, verdict)) {
    const text = judging.mask(asText(answer)).trim();
    const got = text === "" ? "was empty" : `was ${JSON.stringify(truncate(text, 200))}`;
    throw new HarnessError(`the judge ${name} gave no verdict: "${field}" must be ${values}, and its reply ${got}.`);
  }
  return { verdict: verdict as Json, reason: truncate(judging.mask(asText(reason ?? "")).trim(), MAX_REASON_LENGTH) };
}
