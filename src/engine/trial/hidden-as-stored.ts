import type { Trace } from "../../core/trace.js";
import { escapeRegExp } from "../../platform/text.js";
import { SECRET_REPLACEMENT } from "../../redact/secrets.js";
import { leavesOf, mapContent, mapText } from "../../redact/trace-content.js";
import { VALUE_GAP, valuesFor } from "../../store/templates.js";

/**
 * A recorded trial knew values to hide that a check doesn't, such as a key from its environment. So a line of today's
 * inputs that differs from a stored one only where that has a replacement is written as the stored one.
 */
export function hiddenAsStored(today: Trace, stored: Trace, replacements: readonly string[]): Trace {
  const { input, turns = [], coding } = stored;
  const steering = [input, turns.map((turn) => turn.input), coding?.inputs ?? [], coding?.options ?? {}];
  const lines = new Set(leavesOf(steering).flatMap((text) => text.split("\n")));
  const replacement = new RegExp(replacements.map(escapeRegExp).join("|"), "g");
  const hiding = [...lines].flatMap((line) => {
    const hidden = line.match(replacement);
    const template = line.replace(replacement, VALUE_GAP);
    return hidden && line.replace(replacement, "").trim() !== "" ? { line, hidden, template } : [];
  });
  const asStored = (line: string): string => {
    // A secret is one word, so more words in its place are an edit.
    const fits = ({ hidden, template }: (typeof hiding)[number]): boolean | undefined =>
      valuesFor(template, line)?.every((value, at) => hidden[at] !== SECRET_REPLACEMENT || /^\S+$/.test(value));
    return lines.has(line) ? line : (hiding.find(fits)?.line ?? line);
  };
  if (hiding.length === 0) return today;
  return mapContent(today, (content) =>
    mapText(content, (text) => text.split("\n").map(asStored).join("\n"), false),
  ) as Trace;
}
