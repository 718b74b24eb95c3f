/** Returns text such as `1 case` or `2 cases`. */
export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

/** Joins words as a sentence does: `a, b and c`. */
export function joinWords(words: readonly string[], conjunction = "and"): string {
  return [words.slice(0, -1).join(", "), words.at(-1)].filter(Boolean).join(` ${conjunction} `);
}

/** Cuts text to at most `limit` characters, and ends it in `…` if anything was cut. */
export function truncate(text: string, limit: number): string {
  return text.length <= limit
    ? text
    : `${text
        .slice(0, limit - 1)
        .toWellFormed()
        .replace(/\uFFFD$/, "")}…`;
}

/** Cuts between words, because the scrubber, which runs later, would not recognise half of a secret. */
export function truncateUnscrubbed(text: string, limit: number): string {
  return truncate(text, limit).replace(/[\w.+/=~-]+…$/, "…");
}

/** Normalises letter case and accents, so that a name can be matched with what a user typed. */
export function foldName(name: string): string {
  return name.normalize("NFC").toLowerCase();
}

/** Small amounts get enough digits to show a fraction of a cent. */
export function formatUsd(dollars: number | null): string {
  if (dollars === null) return "unknown";
  const size = Math.abs(dollars);
  return `${dollars < 0 ? "-" : ""}$${size.toFixed(size >= 1 || size === 0 ? 2 : size >= 0.0001 ? 4 : 6)}`;
}

/** Formats a share from 0 to 1 as a percentage, and null as a dash. */
export function percent(share: number | null): string {
  return share === null ? "-" : `${Math.round(share * 100)}%`;
}

export function formatDuration(milliseconds: number): string {
  const size = Math.abs(milliseconds);
  if (size < 1000) return `${Math.round(milliseconds)} ms`;
  return size < 120_000 ? `${(milliseconds / 1000).toFixed(1)} s` : `${(milliseconds / 60_000).toFixed(1)} min`;
}

/** Quotes any text as one word of a POSIX shell command. */
export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Decodes UTF-8, with U+FFFD for any byte that is not valid in it. A BOM is dropped unless `keepBom` is set. */
export function decodeText(bytes: Uint8Array, { keepBom = false }: { keepBom?: boolean } = {}): string {
  return new TextDecoder("utf-8", { ignoreBOM: keepBom }).decode(bytes);
}

/** Decodes a file that a person saved, and drops a BOM. Returns undefined if it is not text in that encoding. */
export function decodeStrictly(bytes: Uint8Array, encoding = "utf-8"): string | undefined {
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    // Without `stream`, Node 20 reads windows-1252 as Latin-1, and loses curly quotes and the euro sign.
    const text = decoder.decode(bytes, { stream: true }) + decoder.decode();
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

export const NOT_UTF8 =
  "it is not UTF-8 text. Save it as UTF-8: in PowerShell with '-Encoding utf8', and in Excel as 'CSV UTF-8'";

/** Turns CRLF into LF, also where it is escaped, as it is in JSON that a text quotes. */
export function withLf(text: string): string {
  return text.includes("\r\n") || text.includes("\\r\\") ? text.replace(/\r(?=\n)|(\\\\?)r(?=\1n)/g, "") : text;
}

export function isHttpUrl(value: unknown): value is string {
  return typeof value === "string" && /^https?:\/\//i.test(value) && URL.canParse(value);
}

/** Returns the line that holds an offset, counted from 1. */
export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}

/** `12,345`. `toLocaleString` would load ICU's data for it. */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(?:\d{3})+$)/g, ",");
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}
