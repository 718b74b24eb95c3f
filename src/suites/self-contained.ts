import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, resolve } from "node:path";
import { isFile } from "../platform/stat.js";

const SPECIFIER = /\b(?:from|import)\s*["']([^"'\n]+)["']/g;
/** What only an ES module can do, and what could load a package unseen. An `await` in a function is always indented. */
const NEEDS_MODULE_LOADER =
  /\bimport\s*\(|\brequire\b|\bcreateRequire\b|import\.meta(?!\.url\b)|^(?![ \t]).*\bawait\b/m;

/**
 * Whether these files import nothing but each other, Node's own modules and us, as suites for commands, services and
 * coding agents do. Such code means the same as CommonJS, which loads without a hooks thread. Any doubt is a no.
 */
export function isSelfContained(files: readonly string[]): boolean {
  const seen = new Set(files);
  for (const file of seen) {
    if (file.endsWith(".json")) continue;
    const text = isFile(file) ? readFileSync(file, "utf8") : undefined;
    if (text === undefined || NEEDS_MODULE_LOADER.test(text)) return false;
    for (const [, specifier = ""] of text.matchAll(SPECIFIER)) {
      if (specifier === "agentprdiff" || isBuiltin(specifier)) continue;
      const found = specifier.startsWith(".") ? fileFor(resolve(dirname(file), specifier)) : undefined;
      if (found === undefined) return false;
      seen.add(found);
    }
  }
  return true;
}

function fileFor(path: string): string | undefined {
  return [path.replace(/\.(m?)js$/, ".$1ts"), path, `${path}.ts`, `${path}.js`].find(isFile);
}
