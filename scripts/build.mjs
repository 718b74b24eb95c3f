import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const commands = readdirSync("src/cli/commands", { recursive: true })
  .filter((file) => file.endsWith(".ts"))
  .map((file) => file.slice(0, -3).replaceAll("\\", "/"))
  .sort();

rmSync("dist", { recursive: true, force: true });
const common = {
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: Object.keys(manifest.dependencies),
  // Less to read at each start. Names stay, for stack traces and error types.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 160,
  logLevel: "warning",
};
await Promise.all([
  build({
    ...common,
    entryPoints: ["src/bin.ts", "src/index.ts"],
    splitting: true,
    inject: ["scripts/hot-path.js"],
    define: { BUILD_VERSION: JSON.stringify(manifest.version), BUILD_COMMANDS: JSON.stringify(commands) },
  }),
  build({ ...common, entryPoints: ["src/suites/thread-hooks.ts"] }),
]);
chmodSync("dist/bin.js", 0o755);
// What `require("agentprdiff")` resolves to inside a suite; see src/suites/import-file.ts.
writeFileSync("dist/running-copy.cjs", 'module.exports = globalThis[Symbol.for("agentprdiff.library")];\n');

if (process.argv.includes("--types")) {
  const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
  const flags = ["--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"];
  execFileSync(process.execPath, [join(typescript, "bin/tsc"), ...flags], { stdio: "inherit" });
}
