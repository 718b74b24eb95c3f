import { posix } from "node:path";
import type { ToolCall } from "../../../core/trace.js";
import { objectOf, stringOf } from "../../../platform/json-fields.js";
import { simpleCommands } from "../../../platform/shell-words.js";

const SKILL_TOOLS = new Set(["Skill", "skill", "activate_skill"]);
const READERS = /^(?:cat|bat|head|tail|sed|awk|nl|less|more|type|Get-Content)$/i;
const SKILL_PATH = /(?:^|\/)skills\/(?:[^/]+\/)*?([^/*?$]+)\/SKILL\.md$/;

/** Lists the skills that a skill tool or a read of SKILL.md loaded. A mention or a failed attempt doesn't count. */
export function skillsUsed(calls: readonly ToolCall[]): string[] {
  return [...new Set(calls.flatMap(skillsLoadedBy))];
}

export function skillsLoadedBy(call: ToolCall): string[] {
  const args = objectOf(call.arguments);
  // A command line may fail in a later part, after the read has printed the front matter.
  const didRead = call.error === null || (call.kind === "shell" && /^description:/m.test(stringOf(call.result)));
  if (call.result === null || !didRead) return [];
  if (SKILL_TOOLS.has(call.name)) return [stringOf(args.skill ?? args.name).replace(/^\//, "")].filter(Boolean);
  const paths =
    call.kind === "read"
      ? [stringOf(args.file_path ?? args.filePath ?? args.path)]
      : call.kind === "shell"
        ? filesReadBy(stringOf(args.command), stringOf(args.workdir))
        : [];
  return paths.flatMap((path) => SKILL_PATH.exec(path.replaceAll("\\", "/"))?.[1] ?? []);
}

function filesReadBy(commandLine: string, startFolder: string): string[] {
  if (!commandLine.includes("SKILL.md")) return [];
  let folder = startFolder;
  return simpleCommands(commandLine).flatMap(([program = "", ...args]) => {
    if (program === "cd") folder = posix.join(folder, args[0] ?? "");
    const reads = READERS.test(posix.basename(program)) && !args.some((arg) => /^(?:-i|--in-place)/.test(arg));
    return reads ? args.map((arg) => (posix.isAbsolute(arg) ? arg : posix.join(folder, arg))) : [];
  });
}
