import { project } from "./project.js";

/** A suite file's text. `body` is the inside of `suite({…})`, after its name; the library is in scope as `t`. */
export function suiteFile(body, { name = "s", before = "" } = {}) {
  return `import * as t from "agentprdiff";\nconst env = process.env;\n${before}\nexport const tested = t.suite({ name: ${JSON.stringify(name)}, ${body} });\n`;
}

/** A project with one suite named `s`. It is plain JavaScript, which starts sooner than TypeScript. */
export function suiteProject(body, { before, files = {}, ...options } = {}) {
  return project({ "suites/s.mjs": suiteFile(body, { before }), ...files }, options);
}

export const baselineOf = (name, suite = "s") => `.agentprdiff/baselines/${suite}/${name}.json`;

/** Resolves once a running CLI has printed something. */
export function printed(running, pattern) {
  return new Promise((resolve, reject) => {
    const look = () => pattern.test(running.seen.stdout + running.seen.stderr) && resolve();
    for (const stream of [running.child.stdout, running.child.stderr]) stream.on("data", look);
    running.done.then(({ all }) => reject(new Error(`It ended without printing ${pattern}:\n${all}`)));
    look();
  });
}
