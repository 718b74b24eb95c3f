import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync } from "node:fs";

/** compile-cache.cjs fills this folder. */
const COMPILED = "node_modules/.cache/compiled";

export default function build({ vitest }) {
  // The type declarations take ten times as long as the rest, and only tests that run the compiler read them.
  const needsTypes = vitest.state.getPaths().some((file) => readFileSync(file, "utf8").includes("typescript/bin/tsc"));
  execFileSync(process.execPath, ["scripts/build.mjs", ...(needsTypes ? ["--types"] : [])], { stdio: "inherit" });
  rmSync(COMPILED, { recursive: true, force: true });
  mkdirSync(COMPILED, { recursive: true });
}
