// Builds dist/. With --types, it also writes the type declarations.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const manifest = JSON.parse(readFileSync("package.json", "utf8"));

/**
 * Of gpt-tokenizer's 31 MB we need one encoding. jsondiffpatch is bundled only into CommonJS files, because it has only
 * ES modules, which Jest and Node 20.15 can't require.
 */
const BUNDLED = ["gpt-tokenizer", "jsondiffpatch"];
/** The scripts for child processes hold these too, since they load before the resolver of Yarn's Plug'n'Play does. */
const BUNDLED_FOR_CHILDREN = ["valibot", "eventsource-parser"];

function licenceOf(name) {
  const { version, license, author } = JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8"));
  const file = ["LICENSE", "LICENSE.md"].map((base) => `node_modules/${name}/${base}`).find((path) => existsSync(path));
  const text = file ? readFileSync(file, "utf8").trim() : `${license} licence. Copyright ${author}`;
  return `== ${name} ${version} ==\n\n${text}\n`;
}

const esm = {
  absWorkingDir: process.cwd(),
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: Object.keys(manifest.dependencies),
  define: { BUILD_VERSION: JSON.stringify(manifest.version) },
  // Identifiers are not minified, since they appear in stack traces and error types.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 160,
  logLevel: "warning",
};
const TOKENIZER = "gpt-tokenizer/encoding/o200k_base";

/**
 * Turns the `import()` of a package into a `require`. Jest's sandbox refuses `import()`, and in the command line it
 * would pass through tsx's hooks. The tokenizer is 3 MB, so it is required from a file of its own.
 */
const requireLazyPackages = {
  name: "require-lazy-packages",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^.]/ }, ({ kind, path }) =>
      kind === "dynamic-import" ? { path, namespace: "lazy" } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: "lazy" }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path === TOKENIZER ? "./tokenizer.cjs" : path)});`,
      resolveDir: ".",
    }));
  },
};

/** In CommonJS each `import * as v` copies valibot's 300 exports, so all modules get one copy through this module. */
const shareValibot = {
  name: "share-valibot",
  setup(bundler) {
    bundler.onResolve({ filter: /^valibot$/ }, ({ namespace, path }) =>
      namespace === "shared" ? undefined : { path, namespace: "shared" },
    );
    bundler.onLoad({ filter: /./, namespace: "shared" }, () => ({ contents: 'export * from "valibot";' }));
  },
};

const commonJs = {
  ...esm,
  format: "cjs",
  outExtension: { ".js": ".cjs" },
  external: [...esm.external.filter((name) => !BUNDLED.includes(name)), "./cli.cjs", "./tokenizer.cjs"],
  define: { ...esm.define, "import.meta.url": "ownUrl" },
  banner: { js: '"use strict"; const ownUrl = require("node:url").pathToFileURL(__filename).href;' },
  plugins: [requireLazyPackages, shareValibot],
};

/** The scripts of our pages. A report is passed on by itself, so each script carries preact's licence. */
const clients = {
  absWorkingDir: process.cwd(),
  entryPoints: { report: "src/report/html/client/main.tsx", ui: "src/features/ui/client/main.tsx" },
  outdir: "dist/client",
  tsconfig: "tsconfig.client.json",
  bundle: true,
  format: "esm",
  target: "es2023",
  minify: true,
  banner: { js: `/*\n${licenceOf("preact").replaceAll("\r", "")}*/` },
  logLevel: "warning",
};

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  build(clients),
  build({
    ...esm,
    entryPoints: { index: "src/index.ts", vitest: "src/features/test-runners/vitest.ts" },
    external: [...esm.external, "vitest"],
    splitting: true,
  }),
  build({ ...esm, entryPoints: ["src/suites/thread-hooks.ts"] }),
  build({
    ...commonJs,
    external: commonJs.external.filter((name) => !BUNDLED_FOR_CHILDREN.includes(name)),
    plugins: [requireLazyPackages],
    entryPoints: ["preload", "sync-thread", "ask-now", "confined", "shell-prefix"].map(
      (name) => `src/capture/children/${name}.ts`,
    ),
  }),
  // `init --git-diff` stores the path dist/bin.cjs in users' git settings, so that name must stay.
  build({
    ...commonJs,
    entryPoints: {
      bin: "src/bin.ts",
      cli: "src/cli.ts",
      index: "src/index.ts",
      jest: "src/features/test-runners/jest.ts",
      tokenizer: TOKENIZER,
    },
  }),
]);
const licences = [...BUNDLED, ...BUNDLED_FOR_CHILDREN, "preact"].map(licenceOf).join("\n");
writeFileSync("dist/LICENSES.txt", `This folder holds code of these packages.\n\n${licences}`);

if (process.argv.includes("--types")) {
  const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
  const flags = ["--declaration", "--emitDeclarationOnly", "--outDir", "dist/types"];
  execFileSync(process.execPath, [join(typescript, "bin/tsc"), ...flags], { stdio: "inherit" });
  // TypeScript tells a declaration's module format by the nearest package.json.
  cpSync("dist/types", "dist/types-cjs", { recursive: true });
  writeFileSync("dist/types-cjs/package.json", '{ "type": "commonjs" }\n');
}
