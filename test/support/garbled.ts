import fc from "fast-check";
import { isHarnessError } from "../../src/platform/errors.js";
import { rounds } from "./damage.js";

const MARKS = [
  ..."\n\r\t ,;:-'\"[]{}&*!|>#%?@`\\/\0\u00a0\uFEFF",
  "---\n",
  "<<: ",
  "null",
  "__proto__",
  "\n  ",
  "- ",
  "&a ",
  "*a",
];

/** Arbitrary bytes, or a valid text with a few stretches cut out or replaced by marks, bytes or its own lines. */
export function garbled(valid) {
  const insert = fc.oneof(
    fc.constantFrom("", ...MARKS).map((text) => Buffer.from(text)),
    fc.constantFrom(...valid.split(/^/m)).map((text) => Buffer.from(text)),
    fc.uint8Array({ maxLength: 3 }),
  );
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat(valid.length)), fc.constantFrom(0, 0, 1, 3, 12), insert), {
    minLength: 1,
    maxLength: 3,
  });
  const edited = edits.map((list) =>
    list.reduce(
      (bytes, [at, cut, added]) => Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + cut)]),
      Buffer.from(valid),
    ),
  );
  return fc.oneof({ arbitrary: edited, weight: 6 }, fc.uint8Array({ maxLength: 200 }).map(Buffer.from));
}

/** `read` must return, or throw a HarnessError whose message has `name` and no bug of ours. Both must happen. */
export function survivesGarbling(valid, name, read, numRuns = 200) {
  const seen = new Set();
  const property = fc.property(garbled(valid), (bytes) => {
    try {
      read(bytes);
      seen.add("read");
    } catch (error) {
      if (!isHarnessError(error) || !error.message.includes(name) || error.cause instanceof TypeError) throw error;
      seen.add("refused");
    }
  });
  fc.assert(property, rounds(numRuns));
  return [...seen].sort();
}
