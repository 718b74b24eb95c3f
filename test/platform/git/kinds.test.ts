// Every git call, in each kind of repository and under the settings that people have.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { exportRef } from "../../../src/agents/sandbox/git.js";
import { markCommit, startBisect } from "../../../src/features/bisect/git-bisect.js";
import { checkOut, withWorktree } from "../../../src/features/bisect/worktree.js";
import { commitMessage, historyOf } from "../../../src/features/skills/tasks/git-history.js";
import { commitsTouching, listFolderAt, pathsDeleted } from "../../../src/platform/git/history.js";
import { mergeBase, repositoryRoot } from "../../../src/platform/git/repository.js";
import { ignoringRule, trackedFiles, uncommittedFiles } from "../../../src/platform/git/status.js";
import { readTree } from "../../../src/platform/git/tree.js";
import { posixTest } from "../../support/platforms.js";
import { project, scratchDir } from "../../support/project.js";

beforeEach(() => {
  for (const name of ["HOME", "XDG_CONFIG_HOME"]) vi.stubEnv(name, scratchDir());
  vi.stubEnv("GIT_CONFIG_NOSYSTEM", "1");
});
afterEach(() => vi.unstubAllEnvs());

const FILE = "größe/a b.json";

/** Four commits, which each write their number to one file. The third also deletes another. */
function source(...init) {
  const repo = project({ "gone.txt": "" });
  repo.git("init", "-q", ...init);
  for (const at of [0, 1, 2, 3]) {
    repo.write({ [FILE]: `${at}\n` });
    if (at === 2) rmSync(repo.path("gone.txt"));
    repo.commit(`Änderung ${at}`);
  }
  return repo;
}

function cloneOf(repo, ...flags) {
  const clone = join(scratchDir(), "clone");
  repo.git("config", "uploadpack.allowFilter", "true");
  repo.git("config", "uploadpack.allowAnySHA1InWant", "true");
  repo.git("clone", "-q", ...flags, pathToFileURL(repo.dir).href, clone);
  return clone;
}

async function expectEveryCallWorks(repo, top) {
  const hashes = repo.git("rev-list", "--reverse", "HEAD").trim().split("\n");
  const folder = join(top, "größe");
  expect(await repositoryRoot(folder)).toBe(top);
  expect(await mergeBase("HEAD~2", folder)).toBe(hashes[1]);
  expect(String((await readTree(hashes[1], folder)).get("a b.json"))).toBe("1\n");
  expect((await commitsTouching(top, hashes[3], FILE))[1]).toMatchObject({
    hash: hashes[2],
    parents: [hashes[1]],
    author: "Test",
    subject: "Änderung 2",
  });
  const listings = await listFolderAt(top, hashes, "größe", () => true);
  expect(listings.get(hashes[3]).get("a b.json")).toBe(repo.git("rev-parse", `HEAD:${FILE}`).trim());
  expect(await pathsDeleted(top, hashes[1], hashes[2])).toEqual(["gone.txt"]);
  expect((await historyOf(top, hashes[2]).next()).value).toEqual({
    hash: hashes[2],
    parent: hashes[1],
    paths: ["gone.txt", FILE],
  });
  expect(await commitMessage(top, hashes[2])).toBe("Änderung 2");
  expect(await trackedFiles(top, ["*b.json"])).toEqual([FILE]);
  expect(await ignoringRule(folder, ["node_modules/x"])).toBe(".gitignore:1:node_modules");
  writeFileSync(join(folder, "new.json"), "");
  expect(await uncommittedFiles(folder)).toEqual([join(folder, "new.json")]);

  const exported = scratchDir();
  await exportRef(top, "HEAD~3", exported, join(scratchDir(), "index"));
  expect(readFileSync(join(exported, FILE), "utf8")).toBe("0\n");
  const found = await withWorktree(top, hashes[3], "in", async (worktree) => {
    let step = await startBisect(worktree.path, { good: hashes[0], bad: hashes[3] });
    while (step.next) {
      await checkOut(worktree, step.next);
      const isGood = Number(readFileSync(join(worktree.path, FILE), "utf8")) < 2;
      step = await markCommit(worktree.path, step.next, isGood ? "good" : "bad");
    }
    return step;
  });
  expect(found).toEqual({ suspects: [hashes[2]] });
  expect(repo.git("-C", top, "worktree", "list")).not.toContain("agentprdiff-worktree");
  expect(readFileSync(join(top, FILE), "utf8").trim()).toBe("3");
}

test.for(["--object-format=sha256", "--ref-format=reftable"])(
  "in a repository made with %s",
  async (flag, { skip }) => {
    skip(spawnSync("git", ["init", flag], { cwd: scratchDir() }).status !== 0, `this git has no ${flag}`);
    const repo = source(flag);
    await expectEveryCallWorks(repo, repo.dir);
  },
);

test("in a linked worktree of a bare clone", async () => {
  const [repo, linked] = [source(), join(scratchDir(), "linked")];
  repo.git("-C", cloneOf(repo, "--bare"), "worktree", "add", "-q", "--detach", linked);
  await expectEveryCallWorks(repo, linked);
});

test("in a submodule", async () => {
  const [repo, outer] = [source(), project()];
  outer.commit();
  outer.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", repo.dir, "inner");
  await expectEveryCallWorks(repo, outer.path("inner"));
});

test("in a partial clone, which fetches what it lacks, and says so where it can't", async () => {
  const repo = source();
  const [clone, cutOff] = [cloneOf(repo, "--filter=blob:none"), cloneOf(repo, "--filter=blob:none")];
  await expectEveryCallWorks(repo, clone);
  repo.git("-C", cutOff, "remote", "set-url", "origin", join(scratchDir(), "nowhere"));
  const failure = await readTree("HEAD~1", cutOff).catch((error) => error);
  expect(failure.message).toMatch(/remote repository|lacks the content/);
  expect(failure.message).not.toContain("node_modules");
});

posixTest("under settings that change git's output, and with none of the user's hooks run", async () => {
  const repo = source();
  const [ran, hooks] = [join(scratchDir(), "ran"), scratchDir()];
  const events = ["post-checkout", "post-index-change", "reference-transaction"];
  for (const event of events) writeFileSync(join(hooks, event), `#!/bin/sh\ntouch '${ran}'\n`, { mode: 0o755 });
  const settings = [
    `[core]\nautocrlf = true\nquotePath = true\nabbrev = 5\npager = false\nhooksPath = ${hooks}`,
    `[hook "mine"]\ncommand = ${join(hooks, events[0])}\n${events.map((event) => `event = ${event}`).join("\n")}`,
    "[color]\nui = always",
    "[log]\nshowSignature = true\ndecorate = full\nabbrevCommit = true\nfollow = true\ndate = relative",
    "[format]\npretty = oneline",
    "[i18n]\nlogOutputEncoding = ISO-8859-1",
    "[diff]\nnoprefix = true\nrelative = true\nrenames = copies\nexternal = false",
    "[status]\nshowUntrackedFiles = no\nbranch = true\nshort = true",
  ];
  writeFileSync(join(process.env.HOME, ".gitconfig"), `${settings.join("\n")}\n`);
  // As in a hook that runs under `git --literal-pathspecs`.
  vi.stubEnv("GIT_LITERAL_PATHSPECS", "1");
  await expectEveryCallWorks(repo, repo.dir);
  expect(existsSync(ran)).toBe(false);
});

posixTest("a git that is killed before it has listed everything is an error, not a commit with no files", async () => {
  const repo = source();
  const bin = scratchDir();
  writeFileSync(join(bin, "git"), "#!/bin/sh\nkill -9 $$\n", { mode: 0o755 });
  vi.stubEnv("PATH", bin + delimiter + process.env.PATH);
  await expect(readTree("HEAD", repo.dir)).rejects.toThrow("stopped before it answered");
});

test.runIf(process.platform === "linux")("any names and bytes come back from each reader as they went in", async () => {
  const unit = fc.constantFrom(..."\n\r\t \"'\\:*?[]-#%.0aé語😀", " blob 3\n", " missing\n", "100644 ");
  const name = fc.string({ unit, minLength: 1, maxLength: 8 }).filter((text) => !/^\.\.?$/.test(text));
  const content = fc.oneof(fc.uint8Array(), name).map((value) => Buffer.from(value));
  const files = new Map(fc.sample(fc.tuple(name, content), { seed: 1, numRuns: 200 }));
  const repo = project();
  const empty = repo.commit();
  mkdirSync(repo.path("d"));
  for (const [path, bytes] of files) writeFileSync(repo.path(`d/${path}`), bytes);
  const sorted = (paths) => [...paths].sort();
  const paths = sorted(readdirSync(repo.path("d")).map((path) => `d/${path}`));
  expect(sorted(await uncommittedFiles(repo.path("d")))).toEqual(paths.map(repo.path));
  const full = repo.commit();

  expect(await readTree(full, repo.path("d"))).toEqual(files);
  const listings = await listFolderAt(repo.dir, [empty, full], "d", () => true);
  expect([listings.get(empty).size, sorted(listings.get(full).keys())]).toEqual([0, sorted(files.keys())]);
  expect(sorted(await pathsDeleted(repo.dir, full, empty))).toEqual(paths);
  repo.write({ "\n/x": "" });
  const last = repo.commit();
  const mined = [];
  for await (const commit of historyOf(repo.dir, last)) mined.push(sorted(commit.paths));
  expect(mined).toEqual([["\n/x"], paths, [".gitignore", "package.json"]]);
});
