// A git command that needs no remote may still run programs of the user's: hooks, filters, drivers and a signer.
import { spawnSync } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { resolve } from "node:path";
import { startOwnChild } from "../../platform/process/own-children.js";
import type { Variables } from "../proxy/variables.js";

export interface GitCommand {
  /** These come before the command, as `-C folder` does. */
  options: readonly string[];
  command: string;
  args: readonly string[];
  cwd: string;
  env: Variables;
}

export interface GitPrograms {
  hooks: string[];
  /** Git runs these through a shell. */
  lines: string[];
}

const oneOf = (names: string): RegExp => new RegExp(`^(?:${names.replaceAll(" ", "|")})$`);
const COMMITTING = "am cherry-pick commit merge rebase revert";
const CHECKING_OUT = "am apply bisect checkout cherry-pick merge rebase reset restore revert stash switch worktree";
const [COMMITS, CHECKS_OUT] = [oneOf(COMMITTING), oneOf(CHECKING_OUT)];
const MOVES_REFS = oneOf(`${COMMITTING} ${CHECKING_OUT} branch reflog symbolic-ref tag update-ref`);
const DIFFS = oneOf("blame cat-file diff diff-files diff-index diff-tree format-patch grep log reflog show stash");
/** These read neither the index nor the files, and change no ref. */
export const PLAIN_GIT: RegExp = oneOf(
  "config for-each-ref init ls-tree merge-base name-rev remote rev-list rev-parse show-ref version",
);

/** Each hook is listed with the commands that may run it. */
const HOOKS: [string, RegExp][] = [
  ["pre-commit prepare-commit-msg commit-msg post-commit post-rewrite pre-auto-gc", COMMITS],
  ["applypatch-msg pre-applypatch post-applypatch", /^(?:am|rebase)$/],
  ["pre-merge-commit post-merge", /^merge$/],
  ["pre-rebase", /^rebase$/],
  ["post-checkout", /^(?:bisect|checkout|rebase|restore|switch|worktree)$/],
  ["reference-transaction", MOVES_REFS],
  ["post-index-change", /./],
];

/** Asks git what a command could run. Neither question runs any of it. */
export function gitPrograms(git: string, call: GitCommand): GitPrograms {
  const { options, command, args, cwd, env } = call;
  const ask = (...question: string[]): string => {
    const settings = { cwd, env, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"], maxBuffer: 2 ** 28 } as const;
    return startOwnChild(() => spawnSync(git, [...options, ...question], settings as object)).stdout?.toString() ?? "";
  };
  const entries = ask("config", "--list", "-z").split("\0");
  const config = new Map(entries.map((entry) => [entry.split("\n", 1)[0] ?? "", entry.replace(/^.*\n?/, "")]));
  const start = options.reduce((from, word, at) => (options[at - 1] === "-C" ? resolve(from, word) : from), cwd);
  const folder = resolve(start, ask("rev-parse", "--git-path", "hooks").trim() || ".git/hooks");
  const hooks = HOOKS.flatMap(([names, commands]) => (commands.test(command) ? names.split(" ") : []));

  // Most machines configure Git LFS for every repository, so a driver counts only where some file asks for it.
  const isAskedFor = (attribute: string): boolean =>
    ask("-c", "core.fsmonitor=false", "ls-files", "-co", "--", `:(top,attr:${attribute})`) !== "";
  const drivers = [...config].flatMap(([key, line]) => {
    const [, kind = "", name] =
      /^(filter|diff|merge)\.(.+)\.(?:clean|smudge|process|command|textconv|driver)$/.exec(key) ?? [];
    // Git LFS downloads only as it checks out.
    const filters = CHECKS_OUT.test(command) || !(key.endsWith(".smudge") || line.startsWith("git-lfs "));
    const applies = { filter: filters, diff: DIFFS.test(command), merge: CHECKS_OUT.test(command) }[kind];
    return applies && isAskedFor(`${kind}=${name}`) ? line : [];
  });
  const isOn = (key: string): boolean => /^(?:true|yes|on|1|)$/i.test(config.get(key) ?? "no");
  const has = (pattern: RegExp): boolean => args.some((arg) => pattern.test(arg));
  const signs =
    (COMMITS.test(command) && (isOn("commit.gpgsign") || has(/^(?:-S|--gpg-sign)/))) ||
    (command === "tag" && (isOn("tag.gpgsign") || has(/^(?:-[su]|--sign|--local-user)/)));
  const edits =
    (command === "commit" && !has(/^(?:-[a-z]*[mFC]|--(?:message|file|no-edit|fixup|reuse-message))/)) ||
    (COMMITS.test(command) && has(/^(?:-[ei]|--edit|--interactive|--continue)$/));
  const monitor = config.get("core.fsmonitor");
  const lines = [
    ...drivers,
    !/^(?:true|false|yes|no|on|off|[01])$/i.test(monitor ?? "") && monitor,
    DIFFS.test(command) && !has(/^--no-ext-diff$/) && (env.GIT_EXTERNAL_DIFF ?? config.get("diff.external")),
    ...(signs ? [...config].map(([key, line]) => /^gpg\.(?:\w+\.)?program$/.test(key) && line) : []),
    edits && (env.GIT_EDITOR ?? config.get("core.editor") ?? env.VISUAL ?? env.EDITOR),
    edits && command === "rebase" && (env.GIT_SEQUENCE_EDITOR ?? config.get("sequence.editor")),
    ...[...config].map(([key, line]) => /^hook\..+\.command$/.test(key) && MOVES_REFS.test(command) && line),
    // A partial clone fetches the files that it lacks.
    [...config.keys()].some((key) => /^remote\..+\.promisor$/.test(key) && isOn(key)) &&
      (CHECKS_OUT.test(command) || DIFFS.test(command)) &&
      "git fetch",
  ];
  return {
    hooks: hooks.map((name) => resolve(folder, name)).filter(isRunnable),
    lines: lines.filter((line): line is string => !!line),
  };
}

function isRunnable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
