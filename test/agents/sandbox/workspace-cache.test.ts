import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished } from "vitest";
import { makeScratch } from "../../../src/agents/sandbox/scratch.js";
import { WorkspaceCache } from "../../../src/agents/sandbox/workspace-cache.js";
import { folderOf } from "../../support/coding-trial.js";
import { posixTest } from "../../support/platforms.js";

const SETUP = `mkdir -p deps/a/b deps/locked ../home/cache; echo one > deps/a/f; echo two > deps/a/b/g; echo 3 > deps/locked/h
  ln deps/a/f ../home/cache/f; ln -s a/f deps/link; ln -s "$PWD/deps/a" deps/absolute; echo "#!$PWD/python" > deps/script
  chmod 755 deps/script; chmod 555 deps/locked`;
const LISTING = `cd ..; { find . -mindepth 1 -exec ls -ld {} + | awk '{ print $1, $9, $11 }'; grep -r '' .; } | sed "s|$PWD|ROOT|g" | sort`;

function cacheOf(limit?: number) {
  const cache = new WorkspaceCache(limit);
  onTestFinished(() => cache.close());
  const counts = { setups: 0 };
  async function open(key = "key", setup = SETUP, signal = new AbortController().signal) {
    const scratch = makeScratch();
    onTestFinished(() => scratch.remove());
    const sh = (text) =>
      execFileSync("sh", ["-c", text], { cwd: scratch.folders.workspace, encoding: "utf8", stdio: "pipe" });
    const prepare = async () => {
      counts.setups++;
      return sh(setup);
    };
    await cache.fill(key, scratch, prepare, signal);
    return { scratch, sh };
  }
  return { cache, counts, open };
}

posixTest("trials that start together share one setup, and each has files of its own, with its own paths", async () => {
  const { counts, open } = cacheOf();
  const [first, ...others] = await Promise.all([open(), open(), open()]);
  const clean = first.sh(LISTING);
  first.sh("echo spoiled >> deps/a/f");
  expect(others.map(({ sh }) => sh(LISTING))).toEqual([clean, clean]);
  expect(clean).toContain("#!ROOT/workspace/python");
  expect(counts.setups).toBe(1);
  await open("another key");
  expect(counts.setups).toBe(2);
});

posixTest("a used copy goes to the next trial, which finds nothing of what was done in it", async () => {
  const outside = folderOf({ f: "mine", "b/g": "mine", extra: "mine" });
  const damage = fc.constantFrom(
    "echo new >> deps/a/f",
    "cp -p deps/a/b/g ../t; echo TWO > deps/a/b/g; touch -r ../t deps/a/b/g; rm ../t",
    "rm -rf deps/a",
    `rm -rf deps/a; ln -s ${outside} deps/a`,
    "rm -rf deps/a/f; mkdir -p deps/a/f/inner",
    "mv deps/a/b deps/a/c",
    "chmod 600 deps/script",
    "chmod 500 deps/a",
    "chmod 755 deps/locked; echo x > deps/locked/new; chmod 555 deps/locked",
    "ln -sfn script deps/link",
    "echo secret > ../home/log; echo x > ../tmp/left; mkfifo deps/pipe",
    `echo x > "deps/$(printf '\\377')"`,
  );
  const { counts, open } = cacheOf();
  let trial = await open();
  const clean = trial.sh(LISTING);
  const isClean = async (steps: string[]) => {
    trial.sh(`${steps.map((step) => `test -L deps/a || { ${step}; }`).join("\n")}; :`);
    trial.scratch.remove();
    trial = await open();
    expect(trial.sh(LISTING)).toBe(clean);
  };
  await fc.assert(fc.asyncProperty(fc.array(damage, { minLength: 1, maxLength: 4 }), isClean), {
    seed: 18,
    numRuns: 25,
  });
  expect([counts.setups, readdirSync(outside), readFileSync(join(outside, "f"), "utf8")]).toEqual([
    1,
    ["b", "extra", "f"],
    "mine",
  ]);

  const stamp = () => statSync(join(trial.scratch.folders.workspace, "deps/a/b/g")).ctimeMs;
  const before = stamp();
  await isClean(["true"]);
  expect(stamp()).toBe(before);
});

posixTest("a path is rewritten anywhere in a large file", async () => {
  const { open } = cacheOf();
  const setup = 'top=$(basename "$(dirname "$PWD")"); { head -c 1048570 /dev/zero; echo "$top"; } > big';
  await open("key", setup);
  const { scratch, sh } = await open("key", setup);
  expect(sh("tail -c +1048571 big")).toBe(`${basename(scratch.root)}\n`);
});

posixTest("a setup that fails, or leaves what can't be copied, runs again for the next trial", async () => {
  const { counts, open } = cacheOf();
  const [failed, next] = await Promise.allSettled([open("a", "exit 1"), open("a")]);
  expect([failed.status, next.status, counts.setups]).toEqual(["rejected", "fulfilled", 2]);
  await open("b", "mkfifo pipe");
  expect((await open("b", "mkfifo pipe")).sh("test -p pipe && echo there")).toBe("there\n");
});

posixTest("past its share of the disk, the cache lets go of what was used longest ago", async () => {
  const { counts, open } = cacheOf(2_500_000);
  for (const key of ["a", "b", "a", "c", "a", "b"])
    (await open(key, "head -c 1000000 /dev/zero > big")).scratch.remove();
  expect(counts.setups).toBe(4);
});

posixTest("a trial that runs out of time stops waiting for another's setup", async () => {
  const { cache, open } = cacheOf();
  const scratch = makeScratch();
  onTestFinished(() => scratch.remove());
  void cache.fill("key", scratch, () => new Promise(() => {}), new AbortController().signal);
  await expect(open("key", SETUP, AbortSignal.timeout(1))).rejects.toThrow("before its workspace was set up");
});
