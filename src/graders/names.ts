const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Matches backslashes, and every invisible character but the plain space. */
const NEEDS_ESCAPE = /[\\\p{C}]|(?! )\p{Z}/gu;

function escapeCharacter(character: string): string {
  const code = character.codePointAt(0) as number;
  const [letter, digits] = code <= 0xff ? ["x", 2] : code <= 0xffff ? ["u", 4] : ["U", 8];
  return ESCAPES[character] ?? `\\${letter}${code.toString(16).padStart(digits, "0")}`;
}

/** A value as Python writes it, since the Python tool's reports name graders so and scripts parse them. */
export function repr(value: unknown): string {
  if (typeof value === "string") {
    const escaped = value.replace(NEEDS_ESCAPE, escapeCharacter);
    return value.includes("'") && !value.includes('"') ? `"${escaped}"` : `'${escaped.replaceAll("'", "\\'")}'`;
  }
  if (typeof value === "boolean") return value ? "True" : "False";
  if (value === null || value === undefined) return "None";
  if (typeof value === "function") return `<${value.name || "function"}>`;
  if (Array.isArray(value)) return `[${value.map(repr).join(", ")}]`;
  if (typeof value !== "object") return String(value);
  const entries = Object.entries(value).map(([key, item]) => `${repr(key)}: ${repr(item)}`);
  return `{${entries.join(", ")}}`;
}

/** Writes a name such as `tool_called('x', min_times=1)`. A keyword that is `undefined` is left out. */
export function callName(kind: string, values: unknown[] = [], keywords: Record<string, unknown> = {}): string {
  const parts = values.map(repr);
  for (const key in keywords) if (keywords[key] !== undefined) parts.push(`${key}=${repr(keywords[key])}`);
  return `${kind}(${parts.join(", ")})`;
}
