import type { Assertion, CustomGrader, CustomGraderContext, GradeContext, Grader, Verdict } from "../core/grader.js";
import { blindnessOf, type Need } from "../core/sight.js";
import type { Trace } from "../core/trace.js";
import { asText, toJsonValue } from "../platform/json.js";
import { rounded } from "../platform/long-numbers.js";
import { argument, NOT_EMPTY, refuseArgument } from "../platform/schema.js";
import { EVERY_TOOL } from "./sight.js";
import { cannotGrade, verdict } from "./verdict.js";

/** What `expect` lists, as a grader. A plain function is named after itself. */
export function toGrader(assertion: Assertion): Grader {
  if (typeof assertion === "function") return grader(assertion.name || "custom", assertion);
  if (typeof assertion?.grade === "function" && typeof assertion.name === "string") return assertion;
  return refuseArgument("expect", 'a grader, such as contains("refund"), or a function of the trace', assertion);
}

/** Names a custom grader. It gets its own copy of the trace, unmasked. */
export function grader(name: string, check: CustomGrader): Grader {
  argument("grader", "a name", NOT_EMPTY, name);
  if (typeof check !== "function") refuseArgument("grader", "a function of the trace", check);
  return {
    name,
    custom: true,
    async grade(trace, context) {
      const used: { judge?: string } = {};
      const restsOn: Need[] = [];
      const copy = notingBlindReads(structuredClone(rounded(trace)), restsOn);
      const result = readResult(await check(copy, customContext(context, used)));
      if (restsOn.length > 0) result.restsOn = restsOn;
      return used.judge === undefined ? result : { ...result, metadata: { judge: used.judge } };
    },
  };
}

/** Reports a grader's verdict, and never fails the case for it. */
export function warn(assertion: Assertion): Grader {
  const inner = toGrader(assertion);
  return { ...inner, name: inner.name, warning: true, grade: (trace, context) => inner.grade(trace, context) };
}

const NEED_OF_FIELD = {
  tool_calls: "tools",
  llm_calls: "models",
  total_cost_usd: "models",
  total_prompt_tokens: "models",
  total_completion_tokens: "models",
} as const;

/** A custom grader doesn't say what it asserts, so we note which of the fields that may be blind it reads. */
function notingBlindReads(trace: Trace, needs: Need[]): Trace {
  // An agent whose tool calls we see may simply have no model.
  if (!blindnessOf(trace, EVERY_TOOL)) return trace;
  for (const [field, of] of Object.entries(NEED_OF_FIELD)) {
    let value: unknown = Reflect.get(trace, field);
    const get = (): unknown => {
      needs.push({ of });
      return value;
    };
    Object.defineProperty(trace, field, { get, set: (given) => (value = given) });
  }
  return trace;
}

function customContext(context: GradeContext, used: { judge?: string }): CustomGraderContext {
  let baseline: Trace | undefined;
  return {
    get baseline() {
      return (baseline ??= structuredClone(rounded(context.baseline?.trace)));
    },
    workspace: context.workspace,
    async judge(text, rubric) {
      argument("judge", "a rubric", NOT_EMPTY, rubric);
      const { judgeText } = await import("./judge-grades.js");
      const { judge, ...answer } = await judgeText(asText(toJsonValue(text)), rubric, context);
      used.judge = judge;
      return answer;
    },
  };
}

function readResult(result: unknown): Verdict {
  const given = typeof result === "boolean" ? { passed: result } : result;
  const { passed, reason, score } = (given ?? {}) as Record<string, unknown>;
  if (typeof passed !== "boolean") {
    const hint =
      typeof (result as Partial<Grader> | undefined)?.grade === "function"
        ? "It returned a grader: call it in `expect`, as in sameOutput()"
        : "Return true, false or { passed, reason, score }";
    return cannotGrade(`the grader returned ${kindOf(result)}, which is not a verdict. ${hint}.`);
  }
  if (score != null && !Number.isFinite(score)) return cannotGrade("the grader's score is not a finite number.");
  const text = reason == null ? `the grader returned ${passed}` : asText(toJsonValue(reason));
  return { ...verdict(passed, text), ...(typeof score === "number" && { score }) };
}

function kindOf(value: unknown): string {
  if (value == null) return String(value);
  if (Array.isArray(value)) return "a list";
  return typeof value === "object" ? "an object with no boolean `passed`" : `a ${typeof value}`;
}
