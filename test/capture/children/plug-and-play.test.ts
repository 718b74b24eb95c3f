import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CHECKOUT } from "../../support/project.js";

const read = (file) => readFileSync(join(CHECKOUT, file), "utf8");

test.each(["preload", "sync-thread", "ask-now", "confined", "shell-prefix"])(
  "%s requires no package, which it couldn't find before Yarn's resolver has loaded",
  (script) => {
    const required = Array.from(read(`dist/${script}.cjs`).matchAll(/require\(\s*"([^"]+)"/g), ([, name]) => name);
    expect(required).toContain("node:url");
    expect(required.filter((name) => !/^(node:|\.)/.test(name))).toEqual([]);
  },
);

test("Yarn is told to unpack the package, since a child can't read its preload from a zip", () => {
  expect(JSON.parse(read("package.json")).preferUnplugged).toBe(true);
});
