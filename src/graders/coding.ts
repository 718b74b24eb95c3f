import type { Grader, Verdict } from "../core/grader.js";
import type { CodingRecord, FileChange } from "../core/trace.js";
import { argument, NOT_BLANK, NOT_EMPTY, readOptions, refuseArgument, TIMEOUT_MS } from "../platform/schema.js";
import { callName, repr } from "./names.js";
import { statelessPattern } from "./output.js";
import { cannotGrade, fail, listed, pass, verdict } from "./verdict.js";

const NOT_CODING = "this grader needs a coding agent, such as claudeCode(), and the trace is not from one.";

function codingGrader(name: string, grade: (coding: CodingRecord) => Verdict | Promise<Verdict>): Grader {
  return { name, grade: ({ coding }) => (coding ? grade(coding) : cannotGrade(NOT_CODING)) };
}

/** Spells a path as a diff does. A path outside the workspace is refused, since `fileNotChanged` would always pass. */
function workspacePath(caller: string, given: string): string {
  argument(caller, "a path", NOT_EMPTY, given);
  const segments = given.split(/\/|\\(?![[\](){}*?!])/);
  if (/^(?:[/\\]|[a-z]:[/\\])/i.test(given) || segments.includes("..")) {
    refuseArgument(caller, "a path inside the workspace, relative to it", given);
  }
  return segments.filter((segment) => segment !== "" && segment !== ".").join("/") || "**";
}

/** Matches a file, anything in a folder, or what a glob matches. */
async function pathMatcher(path: string): Promise<(file: string | undefined) => boolean> {
  const { default: picomatch } = await import("picomatch");
  const inAnyFolder = !path.includes("/") && /[*?]/.test(path);
  const matchesGlob = picomatch(inAnyFolder ? `**/${path}` : path, { dot: true, nonegate: true });
  return (file) => file !== undefined && (file === path || file.startsWith(`${path}/`) || matchesGlob(file));
}

/** A rename counts under both names. */
async function changesAt(path: string, changes: FileChange[]): Promise<FileChange[]> {
  const matches = await pathMatcher(path);
  return changes.filter((change) => matches(change.path) || matches(change.old_path));
}

const describeChanges = (changes: FileChange[]): string =>
  listed(changes.map((change) => `${change.path} (${change.status})`));

const describeUnchanged = (path: string, { changes }: CodingRecord): string =>
  `${repr(path)} did not change; changed files: ${describeChanges(changes)}`;

/** What git ignores counts only where the path names it. In a wider folder it is a by-product, as of a build. */
async function ignoredVerdict(path: string, coding: CodingRecord, wanted: boolean): Promise<Verdict | undefined> {
  const matches = await pathMatcher(path);
  const folder = path.replace(/(?:^|\/)\*\*?$/, "");
  let unknown: Verdict | undefined;
  for (const { path: ignored, files } of coding.ignored_changes ?? []) {
    const isWider = folder === "" || ignored.startsWith(`${folder}/`);
    const isInside = folder.startsWith(`${ignored}/`);
    const found = isInside ? files.find(matches) : (ignored === folder || matches(ignored)) && !isWider && ignored;
    if (found) return verdict(wanted, `changed: ${found} (ignored by git)`);
    if (isInside && files.length === 0)
      unknown = cannotGrade(`git ignores ${ignored}, and too many of its files changed to list. Use commandPasses().`);
  }
  return unknown;
}

function fileGrader(caller: string, kind: string, given: string, wanted: boolean): Grader {
  const path = workspacePath(caller, given);
  return codingGrader(callName(kind, [given]), async (coding) => {
    const changes = await changesAt(path, coding.changes);
    if (changes.length > 0) return verdict(wanted, `changed: ${describeChanges(changes)}`);
    return (await ignoredVerdict(path, coding, wanted)) ?? verdict(!wanted, describeUnchanged(given, coding));
  });
}

/** The agent added, edited, renamed or deleted this file. The path may be a folder or a glob. */
export const fileChanged = (path: string): Grader => fileGrader("fileChanged", "file_changed", path, true);

/** The agent left this file alone. The path may be a folder or a glob. */
export const fileNotChanged = (path: string): Grader => fileGrader("fileNotChanged", "file_not_changed", path, false);

/** Each block of neighbouring lines that a patch added or removed, so that no text is found across a gap. */
function changedBlocks(patch: string, sign: "+" | "-"): string[] {
  const runs: string[][] = [[]];
  for (const line of patch.slice(Math.max(0, patch.search(/^@@/m))).split(/\r?\n/)) {
    if (line.startsWith(sign)) runs.at(-1)?.push(line.slice(1));
    else if (runs.at(-1)?.length) runs.push([]);
  }
  return runs.filter((run) => run.length > 0).map((run) => `${run.join("\n")}\n`);
}

function diffGrader(caller: string, verb: "added" | "removed", given: string, text: string | RegExp): Grader {
  const path = workspacePath(caller, given);
  if (!(text instanceof RegExp)) argument(caller, "the text to find", NOT_EMPTY, text);
  const sought = typeof text === "string" ? text.replaceAll("\r\n", "\n") : statelessPattern(caller, text);
  const isIn = (run: string): boolean =>
    typeof sought === "string"
      ? run.includes(sought)
      : [run, ...run.slice(0, -1).split("\n")].some((part) => sought.test(part));
  const shown = typeof sought === "string" ? repr(sought) : String(sought);
  return codingGrader(`diff_${verb}(${repr(given)}, ${shown})`, async (coding) => {
    const changes = await changesAt(path, coding.changes);
    if (changes.length === 0) return fail(describeUnchanged(given, coding));
    const found = changes.find(({ patch }) => changedBlocks(patch, verb === "added" ? "+" : "-").some(isIn));
    return found
      ? pass(`${shown} was ${verb} in ${found.path}`)
      : fail(`no ${verb} line has ${shown} in ${describeChanges(changes)}`);
  });
}

/** The lines that the agent added to this file have this text, in this letter case. */
export const diffAdded = (path: string, text: string | RegExp): Grader => diffGrader("diffAdded", "added", path, text);

/** The lines that the agent removed from this file had this text, in this letter case. */
export const diffRemoved = (path: string, text: string | RegExp): Grader =>
  diffGrader("diffRemoved", "removed", path, text);

function skillGrader(caller: string, kind: string, skill: string, wanted: boolean): Grader {
  argument(caller, "a skill's name", NOT_EMPTY, skill);
  return codingGrader(callName(kind, [skill]), ({ skills_used: used, skills_installed: installed, unseen_calls }) => {
    if (used.includes(skill)) return verdict(wanted, `${repr(skill)} was used`);
    if (unseen_calls && !wanted) return cannotGrade(`${unseen_calls}.`);
    const names = installed.map(({ name }) => name);
    const detail = names.includes(skill)
      ? `skills used: ${listed(used)}`
      : `it is not among those installed: ${listed(names)}${wanted ? " (skillsFrom adds one from outside the workspace)" : ""}`;
    return verdict(!wanted, `${repr(skill)} was not used; ${detail}`);
  });
}

/** The agent used this skill. */
export const skillUsed = (name: string): Grader => skillGrader("skillUsed", "skill_used", name, true);

/** The agent did not use this skill. */
export const skillNotUsed = (name: string): Grader => skillGrader("skillNotUsed", "skill_not_used", name, false);

const COMMAND_TIMEOUT_MS = 5 * 60_000;
const SHOWN_OUTPUT = 1500;

/** A shell command exits 0 in the workspace, inside the sandbox, once the agent is done. */
export function commandPasses(command: string, options: { timeoutMs?: number } = {}): Grader {
  argument("commandPasses", "a shell command", NOT_BLANK, command);
  const { timeoutMs = COMMAND_TIMEOUT_MS } = readOptions("commandPasses", { timeoutMs: TIMEOUT_MS }, options);
  return {
    name: callName("command_passes", [command]),
    needs: "workspace",
    async grade(_, { workspace, judging }) {
      if (!workspace)
        return cannotGrade("this grader needs the open workspace of a coding agent, such as claudeCode().");
      const { exitCode, output } = await workspace.run(command, { timeoutMs });
      if (exitCode === 0) return pass("exit code 0");
      const ending = exitCode === null ? `killed, or not done in ${timeoutMs} ms` : `exit code ${exitCode}`;
      // The end of the output is shown, because test runners print their summary there.
      const text = judging.mask(output).trim();
      const tail = text.length > SHOWN_OUTPUT ? `…${text.slice(-SHOWN_OUTPUT).toWellFormed()}` : text;
      return fail(tail ? `${ending}:\n${tail}` : ending);
    },
  };
}
