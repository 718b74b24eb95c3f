import type { Grader } from "../core/grader.js";
import { type Json, MAX_DEPTH, nestsDeeperThan, tryParseJson } from "../platform/json.js";
import { rounded } from "../platform/long-numbers.js";
import { refuseArgument } from "../platform/schema.js";
import { fail, listed, pass } from "./verdict.js";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}
type Validation = { readonly issues?: readonly Issue[] | undefined };

/** The part of Standard Schema (zod, valibot, arktype…) that we use. */
interface StandardSchema {
  readonly "~standard": { readonly validate: (value: unknown) => Validation | Promise<Validation> };
}

/** The output fits a Standard Schema. A string that doesn't is tried again as the JSON that it holds. */
export function matchesSchema(schema: StandardSchema): Grader {
  if (typeof schema?.["~standard"]?.validate !== "function") {
    refuseArgument("matchesSchema", "a Standard Schema, such as one of zod, valibot or arktype", schema);
  }
  const issuesOf = async (value: Json): Promise<readonly Issue[] | undefined> =>
    (await schema["~standard"].validate(structuredClone(rounded(value)))).issues;
  return {
    name: "matches_schema()",
    runsUserCode: true,
    async grade({ output }) {
      let issues = await issuesOf(output);
      if (issues && typeof output === "string" && !nestsDeeperThan(output, MAX_DEPTH)) {
        const parsed = tryParseJson(output);
        if (parsed !== undefined) issues = await issuesOf(parsed);
      }
      return issues ? fail(listed(Array.from(issues, describeIssue))) : pass("output fits the schema");
    },
  };
}

function describeIssue({ path = [], message }: Issue): string {
  const keys = Array.from(path, (segment) => String(typeof segment === "object" ? segment.key : segment));
  return `${["output", ...keys].join(".")}: ${message}`;
}
