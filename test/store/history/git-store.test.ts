import { chmodSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeHistories } from "../../../src/compare/history/entries.js";
import { commitToRef } from "../../../src/platform/git/side-ref.js";
import { decodeHistory, encodeHistory } from "../../../src/store/history/format.js";
import { addHistories, historyPlace, OWN_REF } from "../../../src/store/history/git-store.js";
import { damaged, damageTo, rounds, unlessRefused } from "../../support/damage.js";
import { anEntry, storedHistory } from "../../support/nights.js";
import { project, scratchDir } from "../../support/project.js";

const FETCH = ["fetch", "-q", "origin", "+refs/agentprdiff/evidence*:refs/agentprdiff/origin/evidence*"];

const filed = (key, ...entries) => new Map([[key, new Map([["r", entries]])]]);

function add(root, entry, key = "k") {
  return addHistories(historyPlace(root), { started_at: entry.at, commit: "c" }, filed(key, entry), mergeHistories);
}

async function idsIn(root) {
  return mergeHistories((await storedHistory(root)).histories.get("k") ?? []).map(({ id }) => id);
}

function repository() {
  const repo = project();
  repo.commit();
  const root = repo.path(".agentprdiff");
  const put = (files, parents = []) => {
    const written = Object.entries(files).map(([name, text]) => ({
      path: `${historyPlace(root).folder}/${name}`,
      text,
    }));
    return commitToRef(repo.dir, { ref: OWN_REF, parents, message: "", linked: [], deleted: [], written });
  };
  return { ...repo, root, put };
}

test("runs that add at once all arrive, with no hook started and the working tree untouched", async () => {
  const repo = repository();
  repo.write({ ".git/hooks/reference-transaction": "#!/bin/sh\nexit 1\n" });
  chmodSync(repo.path(".git/hooks/reference-transaction"), 0o755);
  await Promise.all([0, 1, 2, 3].map((day) => add(repo.root, anEntry(day))));
  expect(await idsIn(repo.root)).toEqual(["run-0", "run-1", "run-2", "run-3"]);
  expect([repo.status(), repo.git("rev-list", "--count", "HEAD")]).toEqual(["", "1\n"]);
});

test("projects of one repository are kept apart, and a worktree shares its project's history", async () => {
  const repo = repository();
  const worktree = join(scratchDir(), "tree");
  repo.git("worktree", "add", "-q", worktree);
  await add(repo.root, anEntry(0));
  await add(repo.path("bot/.agentprdiff"), anEntry(1));
  await add(join(worktree, ".agentprdiff"), anEntry(2));
  expect([await idsIn(repo.root), await idsIn(repo.path("bot/.agentprdiff"))]).toEqual([["run-0", "run-2"], ["run-1"]]);
  expect(historyPlace(scratchDir())).toBeUndefined();
});

test("a fetch into a shallow clone keeps its own evidence, and its next run can be pushed with no force", async () => {
  const origin = repository();
  const clone = join(scratchDir(), "clone");
  origin.git("clone", "-q", "--depth", "1", `file://${origin.dir}`, clone);
  const root = join(clone, ".agentprdiff");
  await add(origin.root, anEntry(0));
  await add(root, anEntry(1));
  origin.git("-C", clone, ...FETCH);
  expect(await idsIn(root)).toEqual(["run-0", "run-1"]);
  await add(root, anEntry(2));
  origin.git("-C", clone, "push", "-q", "origin", OWN_REF);
  expect(await idsIn(origin.root)).toEqual(["run-0", "run-1", "run-2"]);
});

test("old files are summed up with no trial lost, but a later release's stays, and a key long unused goes", async () => {
  const repo = repository();
  const nights = Array.from({ length: 60 }, (_, night) => [
    `2026-${100 + night}.json`,
    filed("k", anEntry(200 + night)),
  ]);
  const files = [["2025.json", filed("gone", anEntry(0))], ...nights].map(([name, one]) => [name, encodeHistory(one)]);
  await repo.put({ ...Object.fromEntries(files), "2024.json": '{"format_version":99}', "2023.json": "{" });
  await add(repo.root, anEntry(260));
  const { histories, problems } = await storedHistory(repo.root);
  expect([...histories.keys()]).toEqual(["k"]);
  expect(mergeHistories(histories.get("k")).reduce((sum, { count }) => sum + count.trials, 0)).toBe(61);
  expect(repo.git("ls-tree", "-r", OWN_REF).trim().split("\n").length).toBeLessThan(30);
  expect(problems).toEqual([expect.stringMatching(/2024\.json: it has format version 99.*Upgrade/)]);
});

test("a damaged file costs only its own trials, and a ref with no commit is reported with a way out", async () => {
  const repo = repository();
  await repo.put({ "1.json": "{" });
  await add(repo.root, anEntry(0));
  expect(await idsIn(repo.root)).toEqual(["run-0"]);
  expect((await storedHistory(repo.root)).problems).toEqual([expect.stringMatching(/1\.json: .*left out/)]);

  const tip = repo.git("rev-parse", OWN_REF).trim();
  rmSync(repo.path(`.git/objects/${tip.slice(0, 2)}/${tip.slice(2)}`));
  expect((await storedHistory(repo.root)).problems).toEqual([expect.stringMatching(/can't be read.*update-ref -d/s)]);
});

test("a ref that a crash left empty is reported, and not taken for no history", async () => {
  const repo = repository();
  mkdirSync(repo.path(".git/refs/agentprdiff"));
  writeFileSync(repo.path(`.git/${OWN_REF}`), "");
  expect((await storedHistory(repo.root)).problems).toEqual([expect.stringMatching(/broken ref/)]);
});

test("a file reads back as it was written, and a damaged one is read or refused by name", () => {
  const entries = fc.array(fc.nat(2000).map((day) => anEntry(day)));
  fc.assert(
    fc.property(fc.dictionary(fc.stringMatching(/^[0-9a-f]{12}$/), entries), (cases) => {
      const histories = new Map(Object.entries(cases).flatMap(([key, some]) => [...filed(key, ...some)]));
      expect(decodeHistory(encodeHistory(histories), "f")).toEqual(histories);
    }),
    rounds(30),
  );
  const json = JSON.parse(encodeHistory(filed("k", anEntry(0), anEntry(1))));
  fc.assert(
    fc.property(damageTo(json), (damage) => {
      const read = unlessRefused(() => decodeHistory(JSON.stringify(damaged(json, damage)), "f"), /^f: /);
      for (const one of read?.values() ?? []) mergeHistories(...one.values());
    }),
    rounds(200),
  );
});
