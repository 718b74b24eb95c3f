import { resolve } from "node:path";
import { totalUsd } from "../../../core/trace.js";
import { ownCommand } from "../../../platform/own-command.js";
import { isWithin } from "../../../platform/paths.js";
import { plural, shellQuote } from "../../../platform/text.js";
import { command, list, notice, paragraph, section } from "../../../report/document.js";
import type { Outcome } from "../trial/outcome.js";
import type { SkillsCheck } from "./run.js";

/** A changed skill with no record was not looked at, so it passes only if it lies in one of the `allowed` folders. */
export function skillsCheckOutcome(check: SkillsCheck, allowed: readonly string[]): Outcome {
  const { base, outcomes, errors, unchanged, removed, unrecorded } = check;
  const codes = [...outcomes.map(({ exitCode }) => exitCode), ...errors.map(() => 2)];
  const lacking = unrecorded.filter((skill) => !allowed.some((folder) => isWithin(resolve(folder), resolve(skill))));
  const ofChecks = [130, 1, 2].find((code) => codes.includes(code)) ?? 0;
  const exitCode = ofChecks === 0 && lacking.length > 0 ? 2 : ofChecks;
  const headline =
    exitCode === ofChecks
      ? headlineOf(check, codes, exitCode)
      : `${plural(lacking.length, "changed skill")} ${lacking.length === 1 ? "has" : "have"} no record to check against`;
  const worstFirst = outcomes.toSorted((left, right) => Number(right.exitCode > 0) - Number(left.exitCode > 0));
  const [first] = lacking;
  const content = [
    errors.map(({ record, message }) => notice("error:", "fault", `${record} was not checked: ${message}`)),
    worstFirst.map(({ title, content }) => section(title, content)),
    section("Changed skills that have no record, and were not checked", [
      list(unrecorded),
      first && command("To make one", `${ownCommand()} skills trigger ${shellQuote(first)} --record`),
      first && paragraph(`To let it pass with no record, add --allow-unrecorded ${shellQuote(first)}.`),
    ]),
    section("Records that the branch deleted", list(removed)),
    unchanged.length > 0 &&
      paragraph(
        `${plural(unchanged.length, "record")} did not need a run, as the branch changed none of ${unchanged.length === 1 ? "its" : "their"} files since ${base}.`,
      ),
    paragraph({ text: `${headline}.`, strong: true }),
  ];
  return {
    title: "Skill checks",
    headline,
    exitCode,
    tone: exitCode === 0 && unrecorded.length + removed.length > 0 ? "warn" : undefined,
    content,
    json: {
      format_version: 1,
      base: base ?? null,
      checks: outcomes.map(({ json }) => json),
      errors,
      unchanged,
      removed,
      unrecorded,
    },
    costUsd: totalUsd(outcomes.map(({ costUsd }) => costUsd)),
  };
}

function headlineOf({ unrecorded, removed }: SkillsCheck, codes: readonly number[], exitCode: number): string {
  const all = plural(codes.length, "skill check");
  const count = codes.filter((code) => code === exitCode).length;
  if (exitCode !== 0) return `${count} of ${all} ${exitCode === 1 ? "failed" : "had no verdict"}`;
  return [
    codes.length > 0 ? `${all} passed` : "No recorded skill changed",
    unrecorded.length > 0 && `${plural(unrecorded.length, "changed skill")} not checked`,
    removed.length > 0 && `${plural(removed.length, "record")} deleted`,
  ]
    .filter(Boolean)
    .join("; ");
}
