import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, project } from "./project.js";

/** A fresh clone of one example, with its committed baselines and recordings. */
export function exampleProject(folder, suiteName, options) {
  const repo = project({}, options);
  const parts = [".gitignore", "recordings/.gitattributes", `baselines/${suiteName}`, `recordings/${suiteName}`];
  for (const path of [`examples/${folder}`, ...parts.map((part) => `.agentprdiff/${part}`)]) {
    if (existsSync(join(CHECKOUT, path))) cpSync(join(CHECKOUT, path), repo.path(path), { recursive: true });
  }
  repo.commit();
  return repo;
}
