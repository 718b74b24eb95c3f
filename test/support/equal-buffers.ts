// `toEqual` would compare two buffers key by key, which takes a second for 70 KB.
import { expect } from "vitest";

expect.addEqualityTesters([(a, b) => (Buffer.isBuffer(a) && Buffer.isBuffer(b) ? a.equals(b) : undefined)]);
