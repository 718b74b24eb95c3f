import fc from "fast-check";
import { expect, test } from "vitest";
import { windowsLaunch } from "../../../src/platform/process/executable.js";
import { rounds } from "../../support/damage.js";
import { project } from "../../support/project.js";

/** A program's reading of quoted words: backslashes before a quote count half, and an odd one would escape it. */
function wordsOf(line) {
  expect(line).toMatch(/^"[^"]*"( "[^"]*")*$/);
  return [...line.matchAll(/"([^"]*?)(\\*)"/g)].map(([, word, slashes]) => {
    expect(slashes.length % 2).toBe(0);
    return word + slashes.slice(slashes.length / 2);
  });
}

test("a batch file gets any arguments as they are, or they are refused", () => {
  const file = project({ "own.cmd": "@echo %1\r\n" }).path("own.cmd");
  const unit = fc.oneof({ arbitrary: fc.constantFrom(..."a \\&|<>^()é"), weight: 20 }, fc.constantFrom(...'"%!\r\n'));
  const property = fc.property(fc.array(fc.string({ unit, maxLength: 6 }), { maxLength: 4 }), (args) => {
    if (args.some((arg) => [...'"%!\r\n'].some((mark) => arg.includes(mark)))) {
      expect(() => windowsLaunch(file, args)).toThrow("cmd.exe would interpret it");
    } else expect(wordsOf(windowsLaunch(file, args).args.at(-1).slice(1, -1))).toEqual([file, ...args]);
  });
  fc.assert(property, rounds(300));
});
