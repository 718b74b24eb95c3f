// A `.ts` file in a CommonJS project is CommonJS. An ES module that imports it would get all its exports as the default
// import, and on some Node versions a second copy of its state. So it gets a module that requires the file in its place.
import { createRequire, type LoadFnOutput } from "node:module";
import { fileURLToPath } from "node:url";
import type * as Esbuild from "esbuild";

/** Returns the module to load in place of a CommonJS file of the user's that is written with `export`. */
export function asRequired(url: string, format: string | null | undefined): LoadFnOutput | undefined {
  // tsx adds a query to the address, and an escaped one to its path.
  const [address = ""] = url.split(/\?|%3F/);
  if (!format?.startsWith("commonjs") || !/^file:.*\.(?:c?ts|[jt]sx?)$/.test(address)) return undefined;
  if (address.includes("/node_modules/")) return undefined;
  const path = fileURLToPath(address);
  const found = exportsOf(path);
  if (!found) return undefined;
  const file = JSON.stringify(path);
  const lines = [
    `import { createRequire } from "node:module"; const all = createRequire(${file})(${file});`,
    ...found.names.map((name, at) => `const v${at} = all[${name}]; export { v${at} as ${name} };`),
    ...found.stars,
    // A file with no default export gives all its exports in that place, as it does in Node.
    found.names.includes('"default"') ? "" : "export default all;",
  ];
  return { format: "module", source: lines.join("\n"), shortCircuit: true };
}

/** Lists a file's exported names, in quotes, and its `export *` lines. One that doesn't compile is left to tsx to report. */
function exportsOf(path: string): { names: string[]; stars: string[] } | undefined {
  const { buildSync } = createRequire(import.meta.url)("esbuild") as typeof Esbuild;
  try {
    const options = { format: "esm", metafile: true, write: false, logLevel: "silent" } as const;
    const { metafile, outputFiles } = buildSync({ entryPoints: [path], ...options });
    if (Object.values(metafile.inputs)[0]?.format !== "esm") return undefined;
    const names = Object.values(metafile.outputs)[0]?.exports ?? [];
    const stars = outputFiles[0]?.text.match(/^export \* from ".*";$/gm) ?? [];
    return { names: names.map((name) => JSON.stringify(name)), stars };
  } catch {
    return undefined;
  }
}
