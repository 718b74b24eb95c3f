import { existsSync } from "node:fs";
import { join } from "node:path";
import { copyTree } from "../sandbox/copy.js";
import { fatalError } from "../sandbox/sandbox.js";
import type { AgentSpec } from "./spec.js";

/** Copies plugins into a trial's HOME, and returns their paths in it. */
export async function installPlugins(spec: AgentSpec, folders: readonly string[], home: string): Promise<string[]> {
  const places: string[] = [];
  for (const folder of folders) {
    const place = spec.pluginHome(folder);
    if (existsSync(join(home, place))) throw fatalError(`two plugins are named like ${folder}. Leave one of them out.`);
    // A plugin may be a stranger's, so its links must not bring this machine's files into the sandbox.
    await copyTree(folder, join(home, place), {
      follow: "none",
      skip: (name) => name === ".git" || name === ".agentprdiff",
    });
    places.push(place);
  }
  return places;
}
