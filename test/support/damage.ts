import fc from "fast-check";
import { expect } from "vitest";
import { isHarnessError } from "../../src/platform/errors.js";

/** Settings for `fc.assert`. AGENTPRDIFF_TEST_FUZZ=50 runs 50 times the rounds, from other seeds. */
export function rounds(numRuns) {
  const factor = Number(process.env.AGENTPRDIFF_TEST_FUZZ ?? 1);
  return { seed: factor, numRuns: numRuns * factor };
}

/** What stands where it shouldn't after a hand's edit, a bad merge or another tool's write. */
const STRAYS = [undefined, null, true, 0, -1, 0.5, 1e15, "", "x", "constructor", [], [null], [1], ["x"], [{}], {}];

function placesIn(value, path = []) {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  return entries.flatMap(([key, item]) => [[...path, key], ...placesIn(item, [...path, key])]);
}

/** A place in some JSON, and a value to put there. `undefined` removes the place. */
export function damageTo(json) {
  const places = placesIn(json);
  const place = fc.noBias(fc.integer({ min: 0, max: places.length - 1 })).map((at) => places[at]);
  return fc.record({ place, value: fc.noBias(fc.constantFrom(...STRAYS)) });
}

export function damaged(json, { place, value }) {
  const copy = structuredClone(json);
  place.slice(0, -1).reduce((holder, key) => holder[key], copy)[place.at(-1)] = value;
  return JSON.parse(JSON.stringify(copy));
}

/** What `read` gives, or `undefined` if it refuses with a HarnessError that matches `message`. Any other throw is a bug. */
export function unlessRefused(read, message) {
  try {
    return read();
  } catch (error) {
    if (!isHarnessError(error)) throw error;
    expect(error.message).toMatch(message);
    return undefined;
  }
}
