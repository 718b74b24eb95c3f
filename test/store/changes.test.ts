import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { asOneChange, listStored, readStored, settlePending, writeStored } from "../../src/store/changes.js";
import { scratchDir } from "../support/project.js";

const disk = vi.hoisted(() => ({ afterEachChange: () => {} }));

vi.mock("node:fs", async (original) => {
  const real = await original();
  const watched = ["renameSync", "rmSync", "writeFileSync"].map((name) => [
    name,
    (...args) => {
      real[name](...args);
      disk.afterEachChange();
    },
  ]);
  return { ...real, ...Object.fromEntries(watched) };
});

const contentOf = (root) =>
  ["baselines", "recordings"]
    .flatMap((kind) => listStored(root, kind).map((file) => `${file}=${readStored(root, `${kind}/${file}`)}`))
    .sort()
    .join(" ");

function rootWithPair() {
  const root = join(scratchDir(), "root");
  for (const path of ["baselines/s/a.json", "recordings/s/a.json", "baselines/old/b.json"])
    writeStored(root, path, "1");
  return root;
}

test("wherever a change stops, the root reads as before or as after, and the next writer finishes it", () => {
  const root = rootWithPair();
  const copies = [];
  disk.afterEachChange = () => {
    copies.push(`${root}-${copies.length}`);
    // This is what `git add -A` would take.
    fs.cpSync(root, copies.at(-1), { recursive: true, filter: (path) => !/runs$|-tmp$/.test(path) });
  };
  asOneChange(root, () => {
    for (const path of ["baselines/s/a.json", "recordings/s/a.json", "baselines/new/b.json"])
      writeStored(root, path, "2");
    writeStored(root, "baselines/old/b.json", undefined);
  });
  disk.afterEachChange = () => {};
  const states = copies.map(contentOf);
  expect([...new Set(states)]).toEqual(["old/b.json=1 s/a.json=1 s/a.json=1", "new/b.json=2 s/a.json=2 s/a.json=2"]);
  for (const copy of copies) settlePending(copy);
  expect(copies.map(contentOf)).toEqual(states);
  expect(copies.filter((copy) => fs.existsSync(join(copy, "pending")))).toEqual([]);
});

test("a part that throws is left out of the change around it", () => {
  const root = rootWithPair();
  asOneChange(root, () => {
    writeStored(root, "baselines/s/a.json", "2");
    const failing = () => {
      writeStored(root, "baselines/old/b.json", "2");
      throw new Error("refused");
    };
    expect(() => asOneChange(root, failing)).toThrow("refused");
  });
  expect(contentOf(root)).toBe("old/b.json=1 s/a.json=1 s/a.json=2");
});

test("a list of changes that names a file outside the store is refused", () => {
  const root = rootWithPair();
  fs.writeFileSync(join(root, "package.json"), "{}");
  fs.mkdirSync(join(root, "pending"));
  fs.writeFileSync(join(root, "pending/changes.json"), '{ "files": { "baselines/../package.json": null } }');
  expect(() => settlePending(root)).toThrow(/changes\.json: .*Delete its folder/);
  expect(fs.existsSync(join(root, "package.json"))).toBe(true);
});
