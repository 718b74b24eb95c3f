// How large the history grows in years of nightly checks, through the real store in a real repository.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { join } from "node:path";
import { tsImport } from "tsx/esm/api";
import { figure, race, scratch } from "./measure.mjs";

const { mergeHistories } = await tsImport("../src/compare/history/entries.ts", import.meta.url);
const store = await tsImport("../src/store/history/git-store.ts", import.meta.url);

const CASES = 50;
const YEARS = 3;
/** Half the cases get a new prompt this often, and the others never do. */
const NIGHTS_A_PROMPT = 30;

const hash = (...parts) => createHash("sha256").update(parts.join("/")).digest("hex");
const chance = (...parts) => Number.parseInt(hash(...parts).slice(0, 8), 16) / 2 ** 32;
const table = (size, entryAt) => Object.fromEntries(Array.from({ length: size }, (_, at) => entryAt(at)));
const keyOf = (one, night) => hash(one, one % 2 && Math.floor(night / NIGHTS_A_PROMPT)).slice(0, 12);

/** One trial with three assertions and four tools of five fields each, one of which is new every night. */
function entryOf(one, night, at) {
  const count = { passed: Number(chance("pass", one, night) < 0.9), trials: 1 };
  const short = (...parts) => hash(...parts).slice(0, 8);
  const fields = (tool) => table(5, (field) => [short(tool, field), short(one, tool, field, field === 0 && night)]);
  return {
    at,
    id: `${at.replace(/\W/g, "")}-check-${short(night)}`,
    runs: 1,
    count,
    finished: { passed: 1, trials: 1 },
    assertions: table(3, (assertion) => [hash(one, assertion).slice(0, 12), count]),
    tools: ["1f0c93ab", "6ad21f9d", "c6053faa", "e0c920c9"],
    actions: { trials: 1, made: table(4, (tool) => [short(tool), { trials: 1, fields: fields(tool) }]) },
    against: short(keyOf(one, night)),
    cost_usd: { sum: Math.round(chance("cost", one, night) * 1e5) / 1e6, trials: 1 },
    latency_ms: { sum: Math.round(chance("time", one, night) * 1e4), trials: 1 },
  };
}

const top = scratch();
const git = (...args) => execFileSync("git", args, { cwd: top, encoding: "utf8" });
git("init", "--quiet");
const place = store.historyPlace(join(top, ".agentprdiff"));
const cases = Array.from({ length: CASES }, (_, one) => one);

for (let night = 1; night <= YEARS * 365; night++) {
  const at = new Date(Date.UTC(2026, 0, night, 5)).toISOString();
  const added = new Map(cases.map((one) => [keyOf(one, night), new Map([["counts", [entryOf(one, night, at)]]])]));
  await store.addHistories(place, { started_at: at, commit: hash(night).slice(0, 40) }, added, mergeHistories);
  if (night % 365 !== 0) continue;
  const bundle = join(top, "evidence.bundle");
  git("bundle", "create", "--quiet", bundle, store.OWN_REF);
  const { read } = await race({ read: () => store.readHistories(place, () => new Set(added.keys())) }, 5);
  const files = git("ls-tree", "-r", store.OWN_REF).trim().split("\n").length;
  const detail = `${files} files, read in ${read.toFixed(0)} ms`;
  figure(
    `${CASES} cases, packed with all commits after year ${night / 365}`,
    statSync(bundle).size / 1e6,
    " MB",
    detail,
  );
}
