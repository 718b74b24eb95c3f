// Decides which of the texts that baselines still hold themselves get a shared file.
import { groupBy } from "../platform/group-by.js";
import { isOfKind, type SharedFile, sharedFile } from "./shared-files.js";
import { fixedLength, valuesFor, widen } from "./templates.js";

/** A text, and the baseline that has it. */
export type CaseText = { kind: string; template: string; file: string };

type Group = { template: string; files: Set<string> };

/** A text that several cases have word for word is another agent's prompt if it differs by more than this. */
const MAX_NAME_LENGTH = 100;
/** A text is compared with this many others at most, so that a suite of unlike prompts takes no quadratic time. */
const MAX_COMPARED = 16;
const SAMPLE = { count: 8, length: 16, needed: 2 };

/** `others` gives the texts of the suite's other cases, where no two of them use the same file for it. */
export function chooseSharedFiles(
  texts: readonly CaseText[],
  existing: readonly SharedFile[],
  others: () => readonly CaseText[],
): SharedFile[] {
  return [...groupBy(texts, ({ kind }) => kind)].flatMap(([kind, ofKind]) =>
    // A file of the project is the same for all its cases, so it needs no gaps, and reads best on its own.
    kind.startsWith("input-")
      ? Array.from(new Set(ofKind.map(({ template }) => template)), (text) => sharedFile(kind, text))
      : groupsOf(ofKind).flatMap(({ template, files }) => {
          if (files.size > 1) return sharedFile(kind, template);
          // Cases may be recorded or accepted one at a time.
          const likes = [...new Set(others().flatMap((one) => (one.kind === kind ? one.template : [])))]
            .slice(0, MAX_COMPARED)
            .filter((other) => joined(template, other));
          // One other text may be this one before an edit. Two show where the cases differ.
          const common =
            likes.length > 1 ? likes.reduce((all, other) => joined(all, other) ?? all, template) : template;
          const isEdit = existing.some((file) => isOfKind(file, kind) && joined(file.template, template));
          return likes.length > 0 || isEdit ? sharedFile(kind, common) : [];
        }),
  );
}

function groupsOf(texts: readonly CaseText[]): Group[] {
  const groups: Group[] = [];
  for (const [text, users] of groupBy(texts, ({ template }) => template)) {
    const files = new Set(users.map(({ file }) => file));
    const joins = (group: Group): boolean => {
      const template = joined(group.template, text, files.size > 1 ? MAX_NAME_LENGTH : undefined);
      if (template === undefined) return false;
      group.template = template;
      for (const file of files) group.files.add(file);
      return true;
    };
    if (!groups.slice(-MAX_COMPARED).some(joins)) groups.push({ template: text, files });
  }
  return groups;
}

/** Returns a template that gives the text too, if it would hold most of both and leave out at most `most` characters. */
function joined(template: string, text: string, most: number = Number.POSITIVE_INFINITY): string | undefined {
  const fits = valuesFor(template, text) !== undefined;
  if (!fits && !hasSamplesOf(text, template)) return undefined;
  const wider = fits ? template : widen(template, text);
  const kept = fixedLength(wider);
  const lost = Math.max(text.length, fixedLength(template)) - kept;
  return lost <= Math.min(most, kept) && valuesFor(wider, text) ? wider : undefined;
}

/** Tells unlike texts apart at little cost. */
function hasSamplesOf(text: string, template: string): boolean {
  const starts = Array.from({ length: SAMPLE.count }, (_, at) => Math.floor((at * template.length) / SAMPLE.count));
  return starts.filter((at) => text.includes(template.slice(at, at + SAMPLE.length))).length >= SAMPLE.needed;
}
