// esbuild splits only ES modules into chunks, so each chunk is turned into CommonJS afterwards.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, resolve } from "node:path";
import { build, transform } from "esbuild";

/** The first two are dozens of small files that each run would load. The last can't be required before Node 20.19. */
const BUNDLED = ["clipanion", "cli-table3", "jsondiffpatch"];
/** Their optional parts, which we never reach. */
const UNREACHED = ["typanion", "@colors/colors"];

const OWN_URL = { "import.meta.url": "ownUrl" };
const DECLARE_OWN_URL = 'var ownUrl=require("node:url").pathToFileURL(__filename).href;';

/** A chunk's own `import()` becomes `require`, so the one that must stay an import lives in a file of its own. */
const nativeImportApart = {
  name: "native-import",
  setup: (bundler) =>
    bundler.onResolve({ filter: /\/native-import\.js$/ }, () => ({ path: "./native-import.cjs", external: true })),
};

/** Modules that every entry reaches share one chunk. esbuild's `inject` would also wrap each in a function. */
const hotPathFirst = {
  name: "hot-path",
  setup: (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: `import ${JSON.stringify(resolve("scripts/hot-path.js"))};${readFileSync(path, "utf8")}`,
      loader: "ts",
    })),
};

export async function buildCommonJs(common) {
  const asCommonJs = { ...common, outExtension: { ".js": ".cjs" } };
  const { outputFiles, metafile } = await build({
    ...asCommonJs,
    entryPoints: { main: "src/cli/main.ts", index: "src/index.ts" },
    external: [...common.external.filter((name) => !BUNDLED.includes(name)), ...UNREACHED],
    resolveExtensions: [".ts", ".mjs", ".js", ".json"],
    splitting: true,
    plugins: [hotPathFirst, nativeImportApart],
    metafile: true,
    write: false,
  });
  mkdirSync("dist", { recursive: true });
  for (const { path, text } of outputFiles) {
    const isShared = basename(path).startsWith("chunk-");
    writeFileSync(path, await toCommonJs(isShared ? withPlainExports(text) : text, common));
  }

  const [hotChunk] = Object.entries(metafile.outputs).find(([, { inputs }]) => "src/engine/loop.ts" in inputs);
  await build({
    ...asCommonJs,
    entryPoints: { bin: "src/bin.ts", "native-import": "src/suites/native-import.ts" },
    format: "cjs",
    external: ["*.cjs"],
    define: { BUILD_HOT_CHUNK: JSON.stringify(`./${basename(hotChunk)}`) },
  });
  writeFileSync("dist/LICENSES.txt", licencesOf(Object.keys(metafile.inputs)));
}

/** esbuild would write a getter for each. Only a module that it starts lazily, by `__esm`, assigns an export later. */
function withPlainExports(text) {
  if (text.includes("__esm")) return text;
  return text.replace(
    /export\s*\{([\w$\s,]*)\};\s*$/,
    (_, list) => `module.exports={${list.replace(/([\w$]+)\s+as\s+([\w$]+)/g, "$2:$1")}};`,
  );
}

async function toCommonJs(text, { target, minifyWhitespace, lineLimit }) {
  const supported = { "dynamic-import": false };
  const { code } = await transform(text, {
    format: "cjs",
    define: OWN_URL,
    supported,
    target,
    minifyWhitespace,
    lineLimit,
  });
  return `"use strict";${text.includes("import.meta.url") ? DECLARE_OWN_URL : ""}${code}`;
}

function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const read = (file) => readFileSync(`${folder}/${file}`, "utf8");
    const { name, version, license, author } = JSON.parse(read("package.json"));
    const file = readdirSync(folder).find((entry) => /licen[cs]e/i.test(entry));
    const text = file ? read(file) : /^#+ Licen[cs]e.*/ms.exec(read("README.md"))?.[0];
    return `== ${name} ${version} ==\n\n${text?.trim() ?? `${license} licence. Copyright ${author}`}\n`;
  });
  return `The files in this folder hold code of these packages.\n\n${notices.join("\n")}`;
}
