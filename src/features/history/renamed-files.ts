import { type CaseIdentity, identityOfBaseline, matchRenames } from "../../compare/renames.js";
import { readObjects } from "../../platform/git/objects.js";
import { decodeText } from "../../platform/text.js";
import { readVersion } from "./baseline-change.js";

type Texts = ReadonlyMap<string, string | undefined>;

/** Pairs the baselines that were added with those that were deleted. It maps each new key to the old one. */
export function renamedTexts(deleted: Texts, added: Texts): Map<string, string> {
  const identitiesOf = (texts: Texts): (CaseIdentity & { key: string })[] =>
    [...texts].flatMap(([key, text]) => {
      const baseline = readVersion(text, key)?.baseline;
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
    return new Map([...files.keys()].map((key, at) => [key, objects[at] && decodeText(objects[at].content)]));
  };
  return renamedTexts(await textsOf(deleted), await textsOf(added));
}
