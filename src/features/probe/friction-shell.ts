import type { ToolCall } from "../../core/trace.js";
import { isObject } from "../../platform/json.js";

/** These words may come before the program that really runs. */
const LAUNCHERS = new Set(
  `if then else do while until ! { sudo env time timeout nohup exec xargs
  npx bunx uvx pipx uv npm pnpm yarn dlx run node python python3 sh bash`.split(/\s+/),
);

/** Many tools take these flags, each with a value, before their subcommand. */
const GLOBAL_FLAGS = new Set(["-C", "-c", "-R", "--cwd", "--prefix", "--config", "--context"]);

/** Returns the command line of a shell call. */
export function commandOf(call: ToolCall): string | undefined {
  const command = call.kind === "shell" && isObject(call.arguments) ? call.arguments.command : undefined;
  return typeof command === "string" ? command : undefined;
}

/** Reduces `./bin/vercel.js` or `vercel@latest` to `vercel`. */
function programName(word: string): string {
  return (word.split(/[\\/]/).at(-1) ?? "").replace(/(?<=.)@.*|\.(?:[cm]?js|py|sh|exe|cmd)$/i, "").toLowerCase();
}

/** Returns the arguments that a simple command gives the program, or `undefined` if it doesn't run it. */
export function argumentsFor(program: string, words: readonly string[]): string[] | undefined {
  for (const [at, word] of words.entries()) {
    if (programName(word) === programName(program)) return words.slice(at + 1);
    if (!LAUNCHERS.has(word) && !/^(?:\w+=|-|\d)/.test(word)) break;
  }
  return undefined;
}

export function subcommandOf(args: readonly string[]): string {
  const word = args.find((arg, at) => !arg.startsWith("-") && !GLOBAL_FLAGS.has(args[at - 1] ?? ""));
  return word !== undefined && /^[a-z][\w:-]*$/i.test(word) ? word : "";
}

/** Says whether a simple command reads the program's help or manual. */
export function asksForHelp(program: string, words: readonly string[]): boolean {
  const name = programName(program);
  if (words[0] === "man") return words.some((word) => word === name || word.startsWith(`${name}-`));
  const args = argumentsFor(program, words) ?? [];
  // Before a value, `-h` is more often a host.
  return args.includes("--help") || args.at(-1) === "-h" || subcommandOf(args) === "help";
}
