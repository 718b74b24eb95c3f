// Works out which skills and documents reached a trial. A doubt counts as a yes, since a no would let an edit pass unseen.
import { posix } from "node:path";
import type { CodingRecord, ToolCall, TrackedInput } from "../../../core/trace.js";
import { groupBy } from "../../../platform/group-by.js";
import { escapeRegExp } from "../../../platform/text.js";
import { leavesOf } from "../../../redact/trace-content.js";
import { parseSkill } from "../skill-file.js";

/** A shorter line could turn up in any output. */
const SHORTEST_TELLING_LINE = 20;

const wordPattern = (word: string): RegExp => new RegExp(`(?<![\\w-])${escapeRegExp(word)}(?![\\w-])`);

export function loadedGroups(coding: CodingRecord, calls: readonly ToolCall[], prompts: readonly string[]): string[] {
  const { inputs = [], skills_used, changes, unseen_calls } = coding;
  const asked = [...prompts, ...calls.map((call) => leavesOf(call.arguments).join("\n").replaceAll("\\", "/"))];
  const returned = calls.flatMap((call) => leavesOf(call.result)).join("\n");
  const linesOf = ({ text = "" }: TrackedInput): string[] =>
    text.split("\n").flatMap((line) => (line.trim().length < SHORTEST_TELLING_LINE ? [] : line.trim()));
  const owners = groupBy(
    inputs.flatMap((input) => linesOf(input).map((line) => ({ line, group: input.group }))),
    ({ line }) => line,
  );
  // A search or a pattern can show a file's text without naming the file.
  const shown = new Set<string | undefined>();
  const seen = [...owners]
    .filter(([line]) => returned.includes(line))
    .map(([, same]) => same.map(({ group }) => group));

  const isNamed = (group: string, files: readonly TrackedInput[]): boolean => {
    const name = posix.basename(group);
    if (files.some(({ kind }) => kind === "document")) return asked.some((text) => wordPattern(name).test(text));
    const front = inputs.find(({ kind, path }) => kind === "description" && posix.dirname(path) === group);
    const names = front ? [name, parseSkill(name, front.text ?? "").name] : [];
    if (skills_used.some((used) => names.includes(used.replace(/^.*:/, "")))) return true;
    const paths = files.map(({ path }) => posix.relative(posix.dirname(group), path));
    const isInFolder = (text: string): boolean =>
      names.some((one) => new RegExp(`skills?/(?:\\S*/)?${escapeRegExp(one)}(?![\\w-])`).test(text));
    return asked.some((text) => isInFolder(text) || paths.some((path) => text.includes(path)));
  };
  const groups = groupBy(
    inputs.filter(({ group }) => group !== undefined),
    ({ group = "" }) => group,
  );
  for (const [group, files] of groups) if (unseen_calls || isNamed(group, files)) shown.add(group);
  // A line that several files have is explained by any of them that is known to be loaded.
  const known = new Set([...shown, undefined]);
  for (const holders of seen) if (!holders.some((one) => known.has(one))) for (const one of holders) shown.add(one);

  const skills = [...shown].flatMap((group) => (groups.get(group ?? "")?.[0].kind === "document" ? [] : (group ?? [])));
  return [...groups]
    .filter(([group, [{ kind }]]) =>
      // A document that the agent changed is its work, and any branch may change it too.
      kind === "document"
        ? shown.has(group) && !changes.some(({ path }) => path === group)
        : skills.some((skill) => !posix.relative(group, skill).startsWith("..")),
    )
    .map(([group]) => group)
    .sort();
}
