// The tests start the CLI over a thousand times, and Node 20 would compile it anew each time. This preload keeps V8's
// compiled code for our build and our packages. `project()` adds it, unless a test gives a `command` of its own.
const { existsSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { join } = require("node:path");
const { Script } = require("node:vm");

const [DIST, PACKAGES] = ["dist", "node_modules"].map((name) => join(__dirname, "../..", name, "/"));
/** build.ts empties this folder, so no entry is older than its source. */
const FOLDER = join(PACKAGES, ".cache/compiled");
/** A shorter file compiles faster than its entry is read. */
const MIN_LENGTH = 4000;
/** Cached code can't call `import()`, so the build's few calls go through a parameter. Packages that may are left out. */
const IMPORT_CALL = /\bimport\((?!["'`])/g;
const MAY_IMPORT = /^#!|\bimport\(|(?:^|[;}])(?:import|export)\b/m;

const unsaved = new Map();
const compile = Module.prototype._compile;
Module.prototype._compile = function (source, file, format) {
  const isOurs = file.startsWith(DIST);
  if (source.length < MIN_LENGTH || !(isOurs || (file.startsWith(PACKAGES) && !MAY_IMPORT.test(source)))) {
    return compile.call(this, source, file, format);
  }
  // An entry holds the functions that its first process called, and each command calls others.
  const command = isOurs ? process.argv[2] : "";
  const path = join(FOLDER, `${file}-${source.length}-${command}`.replace(/\W/g, "_").slice(-200));
  const cachedData = existsSync(path) ? readFileSync(path) : undefined;
  const body = isOurs ? source.replace(IMPORT_CALL, "$$mport(") : source;
  const wrapped = `(function (exports, require, module, __filename, __dirname, $mport) {${body}\n})`;
  const script = new Script(wrapped, { filename: file, cachedData });
  // V8 refuses an entry that a process with other flags wrote.
  if (!cachedData || script.cachedDataRejected) unsaved.set(path, script);
  this.compiled = script.runInThisContext();
  return compile.call(this, "module.compiled.call(this, ...arguments, (name) => import(name));", file, format);
};

process.once("exit", (code) => {
  // A command that was refused has compiled little of what the next will need.
  if (code > 1) return;
  for (const [path, script] of unsaved) {
    writeFileSync(`${path}.${process.pid}`, script.createCachedData());
    renameSync(`${path}.${process.pid}`, path);
  }
});
