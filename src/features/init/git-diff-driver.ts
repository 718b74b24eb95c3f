import { existsSync, realpathSync } from "node:fs";
import { join, posix } from "node:path";
import { readUserText, writeOutput } from "../../platform/files.js";
import { locate } from "../../platform/git/repository.js";
import { withGit } from "../../platform/git/run.js";
import { displayPath } from "../../platform/paths.js";
import { shellQuote } from "../../platform/text.js";

const DRIVER = "agentprdiff";
const RULE = `baselines/**/*.json diff=${DRIVER}`;
const INSTALLED = "node_modules/agentprdiff/dist/bin.cjs";

/** Makes git show baselines as transcripts. `bin` is the running copy of the command line. */
export async function setUpGitDiff(root: string, bin: string): Promise<{ attributes: string; isNew: boolean }> {
  const { top, path } = await locate(root);
  const attributes = join(root, ".gitattributes");
  const text = readUserText(attributes) ?? "";
  const hasRule = text.split("\n").some((line) => line.trim().replace(/\s+/g, " ") === RULE);
  if (!hasRule) writeOutput(attributes, `${/[^\n]$/.test(text) ? "\n" : ""}${RULE}\n`, { append: true });
  const isSet = await setTextconv(top, driverCommand([localInstall(top, path), realpathSync(bin)]));
  return { attributes: displayPath(attributes), isNew: isSet || !hasRule };
}

/** Sets the driver's command in this clone's settings, and says whether that changed them. */
function setTextconv(top: string, command: string): Promise<boolean> {
  const key = `diff.${DRIVER}.textconv`;
  return withGit(top, async (git) => {
    if ((await git.getConfig(key, "local")).value === command) return false;
    // `addConfig` fails if the key has several values.
    await git.raw(["config", "--local", "--replace-all", key, command]);
    return true;
  });
}

/** Returns where the project's install is or would be, from the top of the working tree, where git starts a driver. */
function localInstall(top: string, root: string): string {
  const parts = root.split("/");
  const places = parts.map((_, up) => posix.join(...parts.slice(0, -up - 1), INSTALLED));
  return `./${places.find((place) => existsSync(join(top, place))) ?? places[0]}`;
}

/**
 * The command tries each copy and then prints the raw file, so `git diff` still works after an install is deleted or
 * npx's cache is emptied. It avoids npx, which would take most of a second for each version of each file.
 */
function driverCommand(copies: readonly string[]): string {
  const each = copies.map((path) => shellQuote(path.replaceAll("\\", "/"))).join(" ");
  return `show() { for bin in ${each}; do test -f "$bin" && node "$bin" textconv "$1" 2>/dev/null && return; done; cat "$1"; }; show`;
}
