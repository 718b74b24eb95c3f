const NAMED: Record<string, string> = { "\r": "\\r", "\n": "\\n", "\t": "\\t", "\u001b": "\\e" };

// Control characters, and the marks that reorder or hide text.
const UNSAFE = /[^\u0020-\u007e\u00a0-\u{10ffff}]|[\u2028\u2029\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;

/** Most names are printable ASCII without `#` and `:`, and need no escaping. */
const PLAIN = /^[ !"$-9;-~]*$/;

function spell(character: string): string {
  return NAMED[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

/**
 * Makes any text safe to print: control characters are spelled out, and no line reads as a command to a CI runner.
 * Line feeds and tabs stay, unless it must be `oneLine`.
 */
export function escapeTerminal(text: string, { oneLine = false }: { oneLine?: boolean } = {}): string {
  if (PLAIN.test(text)) return text;
  return text
    .replace(UNSAFE, (character) => (!oneLine && "\n\t".includes(character) ? character : spell(character)))
    .replace(/^([^\S\n]*)::/gm, "$1\\::")
    .replace(/##(?=(?:vso)?\[)/g, "#\\#");
}
