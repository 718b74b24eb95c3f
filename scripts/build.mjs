// The library is built as ES modules. The command line is built as CommonJS, whose compiled code Node 20 can cache.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildCommonJs } from "./build-commonjs.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const manifest = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
const common = {
  absWorkingDir: process.cwd(),
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: Object.keys(manifest.dependencies),
  define: { BUILD_VERSION: JSON.stringify(manifest.version) },
  // Less to read at each start. Names stay, for stack traces and error types.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 160,
  logLevel: "warning",
};
await Promise.all([
  build({ ...common, entryPoints: ["src/index.ts"], splitting: true }),
  build({ ...common, entryPoints: ["src/suites/thread-hooks.ts"] }),
  buildCommonJs(common),
]);
chmodSync("dist/bin.cjs", 0o755);
// What `require("agentprdiff")` resolves to inside a suite; see src/suites/import-file.ts.
writeFileSync("dist/running-copy.cjs", 'module.exports = globalThis[Symbol.for("agentprdiff.library")];\n');

if (process.argv.includes("--types")) {
  const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
  const flags = ["--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"];
  execFileSync(process.execPath, [join(typescript, "bin/tsc"), ...flags], { stdio: "inherit" });
  // TypeScript tells a declaration's module format by the nearest package.json.
  cpSync("dist/types", "dist/types-cjs", { recursive: true });
  writeFileSync("dist/types-cjs/package.json", '{ "type": "commonjs" }\n');
}
