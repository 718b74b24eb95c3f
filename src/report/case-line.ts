import { lineAt } from "../platform/text.js";
/** Finds the line that names a case, or else its suite, or else line 1. It reads the text and runs nothing. */
export function findCaseLine(source: string, suiteName: string, caseName: string): number {
  const code = source.replace(/^[ \t]*(?:\/\/|\/?\*).*$/gm, "");
  const suite = placesOf(code, suiteName)[0];
  // Two suites in a file may each have a case of this name; cases may also be declared above their suite.
  const places = placesOf(code, caseName);
  const place = places.find((at) => suite === undefined || at > suite) ?? places.at(-1) ?? suite ?? 0;
  return lineAt(code, place);
}

/** Where a text stands as the value of `name`, or failing that as any string. */
function placesOf(code: string, text: string): number[] {
  const spelled = text.replace(/[\\^$.*+?()[\]{}|"'`]/g, (character) =>
    `"'\``.includes(character) ? `\\\\?${character}` : character === "\\" ? "\\\\\\\\" : `\\${character}`,
  );
  const literal = `(["'\`])${spelled}\\1`;
  const find = (pattern: string): number[] => Array.from(code.matchAll(new RegExp(pattern, "g")), ({ index }) => index);
  const named = find(`\\bname["']?\\s*:\\s*${literal}`);
  return named.length > 0 ? named : find(literal);
}
