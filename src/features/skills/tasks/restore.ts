import { chmodSync, lstatSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../../../agents/sandbox/copy.js";
import { withFileErrors } from "../../../agents/sandbox/workspace.js";
import type { AgentAdapter } from "../../../core/agent.js";
import type { Task } from "./task.js";
import { belongsToTests } from "./test-files.js";

/** Installed packages, build output and tools' own folders hold tests that are not the project's. */
const SKIPPED_FOLDERS = /^(?:\..*|node_modules|venv|site-packages|target|vendor|__pycache__)$/;

type Kept = Map<string, { content: Buffer; mode: number } | "link">;

/**
 * Wraps an agent so that what it does to the tests is undone before grading. If the task lists its tests, test files
 * that the agent adds are removed too, since a `conftest.py` or a `TestMain` can switch the others off.
 */
export function withTestsRestored(agent: AgentAdapter, { checks, testFiles }: Task): AgentAdapter {
  if (checks.length === 0 || testFiles?.length === 0) return agent;
  return {
    ...agent,
    async open(context) {
      const session = await agent.open(context);
      const { workspace } = session;
      if (!workspace) return session;
      const kept = await withFileErrors(async () => keepTests(workspace.path, testFiles ?? [])).catch(async (error) => {
        await session.close?.();
        throw error;
      });
      return {
        workspace,
        send: (input, history) => session.send(input, history),
        async finish() {
          await session.finish?.();
          const touched = restoreTests(workspace.path, kept, { removeAdded: testFiles !== undefined });
          if (touched.length > 0) context.recorder.metadata.tests_restored = touched;
        },
        close: async () => session.close?.(),
      };
    },
  };
}

function testsUnder(workspace: string, folder = ""): string[] {
  return readdirSync(join(workspace, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = folder + entry.name;
    if (!entry.isDirectory()) return belongsToTests(path) ? [path] : [];
    return SKIPPED_FOLDERS.test(entry.name) ? [] : testsUnder(workspace, `${path}/`);
  });
}

function keepTests(workspace: string, listed: readonly string[]): Kept {
  const kept: Kept = new Map();
  for (const path of [...testsUnder(workspace), ...listed]) {
    const stats = lstatSync(join(workspace, path), { throwIfNoEntry: false });
    if (stats?.isFile()) kept.set(path, { content: readFileSync(join(workspace, path)), mode: stats.mode });
    else if (stats) kept.set(path, "link");
  }
  return kept;
}

/** Returns the paths that were restored or removed. */
function restoreTests(workspace: string, kept: Kept, { removeAdded }: { removeAdded: boolean }): string[] {
  const touched = removeAdded ? testsUnder(workspace).filter((path) => !kept.has(path)) : [];
  for (const path of touched) rmSync(join(workspace, path));
  for (const [path, was] of kept) {
    if (was === "link") continue;
    const file = join(workspace, path);
    const stats = removeBlockers(workspace, path) ? lstatSync(file, { throwIfNoEntry: false }) : undefined;
    const isAlike = stats?.isFile() && stats.mode === was.mode && stats.size === was.content.length;
    if (isAlike && readFileSync(file).equals(was.content)) continue;
    // We remove the file first, since it may be read-only or a hard link to another file.
    rmSync(file, { recursive: true, force: true });
    writeFiles(workspace, { [path]: was.content });
    chmodSync(file, was.mode);
    touched.push(path);
  }
  return touched.sort();
}

/** Removes a link or a file that has replaced one of a path's folders. Returns true if they were all in place. */
function removeBlockers(workspace: string, path: string): boolean {
  let folder = workspace;
  for (const name of path.split("/").slice(0, -1)) {
    folder = join(folder, name);
    if (lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) continue;
    rmSync(folder, { force: true });
    return false;
  }
  return true;
}
