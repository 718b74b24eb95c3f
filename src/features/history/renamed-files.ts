import { type CaseIdentity, identityOfBaseline, matchRenames } from "../../compare/renames.js";
import { readObjects } from "../../platform/git/objects.js";
import { decodeText } from "../../platform/text.js";
import { type SharedFiles, sharedNamesIn } from "../../store/shared-files.js";
import { sharedInGit } from "../../store/shared-in-git.js";
import { readVersion } from "./baseline-change.js";

export type Texts = ReadonlyMap<string, { text: string | undefined; shared: SharedFiles }>;

/** Pairs the baselines that were added with those that were deleted. It maps each new key to the old one. */
export function renamedTexts(deleted: Texts, added: Texts): Map<string, string> {
  const identitiesOf = (texts: Texts): (CaseIdentity & { key: string })[] =>
    [...texts].flatMap(([key, { text, shared }]) => {
      const baseline = readVersion(text, key, shared)?.baseline;
      return baseline ? [{ ...identityOfBaseline(baseline), key }] : [];
    });
  return new Map(matchRenames(identitiesOf(deleted), identitiesOf(added)).map(({ from, to }) => [to.key, from.key]));
}

/** Works as `renamedTexts` does, for maps to the names of git's objects. */
export async function renamedFiles(
  top: string,
  deleted: ReadonlyMap<string, string>,
  added: ReadonlyMap<string, string>,
): Promise<Map<string, string>> {
  if (deleted.size === 0 || added.size === 0) return new Map();
  const textsOf = async (files: ReadonlyMap<string, string>): Promise<Texts> => {
    const objects = await readObjects(top, [...files.values()]);
    const texts = objects.map((object) => object && decodeText(object.content));
    const shared = await sharedInGit(top, texts.flatMap(sharedNamesIn));
    return new Map([...files.keys()].map((key, at) => [key, { text: texts[at], shared }]));
  };
  return renamedTexts(await textsOf(deleted), await textsOf(added));
}
