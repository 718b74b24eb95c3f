import { baselinesAt } from "../../engine/baselines/base-files.js";
import { HarnessError } from "../../platform/errors.js";
import { commonAncestor, mergeBase, resolveCommit } from "../../platform/git/repository.js";
import { type BaselineSource, diskBaselines, stampOf } from "../../store/baselines.js";
import { changeBetween, readVersion, type Version } from "./baseline-change.js";
import { renamedTexts, type Texts } from "./renamed-files.js";
import { reviewVersions } from "./review.js";
import { filesNamed, listKnown } from "./show-baseline.js";
import type { BaselinesDiff } from "./types.js";

type Side = { name: string; source: BaselineSource };

/** Compares the baselines at a ref with the working tree's, or those at the two ends of `A..B` or `A...B`. */
export async function diffAgainst(
  root: string,
  range: string,
  suiteName?: string,
  caseName?: string,
): Promise<BaselinesDiff> {
  const [before, after] = await sidesOf(range, root);
  const all = [...new Set([...before.source.files(), ...after.source.files()])].sort();
  const files = suiteName === undefined ? all : filesNamed(all, suiteName, caseName);
  if (files.length === 0) {
    const what = suiteName === undefined ? `in ${root}` : `of ${[suiteName, caseName].filter(Boolean).join("/")}`;
    const next = listKnown(all, suiteName) || " Make some with 'agentprdiff record', or check --root.";
    throw new HarnessError(`neither ${before.name} nor ${after.name} has a baseline ${what}.${next}`);
  }
  const oldFiles = renamesBetween(before.source, after.source);
  const moved = new Set(files.flatMap((file) => oldFiles.get(file) ?? []));
  const shown = files.filter((file) => !moved.has(file));
  const differing = shown.flatMap((file) => {
    const old = oldFiles.get(file) ?? file;
    const [was, now] = [before.source.text(old), after.source.text(file)];
    if (was === now || stampOf(was) === stampOf(now)) return [];
    const versions: [Version, Version] = [
      readVersion(was, before.source.label(old), before.source.shared(old)),
      readVersion(now, after.source.label(file), after.source.shared(file)),
    ];
    return { file, versions };
  });
  const cases = differing.map(({ file, versions }) => changeBetween(file, ...versions));
  const unchanged = shown.length - cases.length;
  const review = reviewVersions(
    differing.map(({ versions }) => versions),
    unchanged,
  );
  return { from: before.name, to: after.name, cases, unchanged, review };
}

function renamesBetween(before: BaselineSource, after: BaselineSource): Map<string, string> {
  const onlyIn = (source: BaselineSource, other: BaselineSource): Texts => {
    const shared = new Set(other.files());
    return new Map(
      source
        .files()
        .flatMap((file) =>
          shared.has(file) ? [] : [[file, { text: source.text(file), shared: source.shared(file) }]],
        ),
    );
  };
  return renamedTexts(onlyIn(before, after), onlyIn(after, before));
}

async function sidesOf(range: string, root: string): Promise<[Side, Side]> {
  const [, left = range, dots, right] = /^(.+?)(\.{2,3})(.*)$/.exec(range) ?? [];
  const at = async (commit: string, name: string): Promise<Side> => ({
    name,
    source: await baselinesAt(commit, root, name),
  });
  const end = right ? await resolveCommit(right, root) : undefined;
  const after = right && end ? await at(end, right) : { name: "the working tree", source: diskBaselines(root) };
  if (dots !== "...") return [await at(await resolveCommit(left, root), left), after];
  const base = end ? await commonAncestor(root, await resolveCommit(left, root), end) : await mergeBase(left, root);
  if (base) return [await at(base, `the merge base with ${left}`), after];
  throw new HarnessError(
    `'${left}' and '${right}' share no history in this clone. Compare them with '${left}..${right}'.`,
  );
}
