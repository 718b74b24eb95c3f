import { secretsInUrl } from "../../../capture/credentials.js";
import { isHttpUrl } from "../../../platform/text.js";
import { isDistinctive, looksRandom } from "../../../redact/secret-names.js";
import { credentialsInFile } from "../../../redact/secrets.js";

/** This matches a quoted or bare word of JSON, TOML or YAML, with the sign that makes it a name. */
const WORD = /(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|([^\s"',:=[\]{}]+))(\s*[:=])?/g;

/** The agent fills in such a value from a variable or a file. */
const REFERENCE = /^\$|^\{(?:env|file):/;
const PINS_A_COMMIT = /^(?:ref|rev|revision)$/;

/** Settings are where the keys of MCP servers are kept, so a value that looks like a key is one under any name. */
export function secretsInSettings(text: string): string[] {
  const named: string[] = [];
  let name = "value";
  for (const [, double, single, bare, sign] of text.matchAll(WORD)) {
    const word = (double ?? single ?? bare ?? "").replace(/^Bearer /, "");
    const [, flag, attached] = /^--([\w-]+)(?:=(.*))?$/.exec(word) ?? [];
    const value = flag ? attached : sign ? undefined : word;
    if (value !== undefined && !REFERENCE.test(value) && !PINS_A_COMMIT.test(flag ?? name))
      named.push(...credentialsInFile({ [(flag ?? name).replaceAll("-", "_")]: value }));
    name = value === undefined ? (flag ?? word) : "value";
  }
  const urls = (text.match(/https?:\/\/[^\s"'\\]+/g) ?? []).filter(isHttpUrl);
  return [...named, ...urls.flatMap(secretsInAddress)];
}

/** A hosted MCP server may take its key in the query or as a part of the path. A commit's hash there pins a version. */
function secretsInAddress(url: string): string[] {
  const inPath = new URL(url).pathname.split("/").filter((part) => looksRandom(part) && !/^[\da-f]{40}\b/.test(part));
  return [...secretsInUrl(url), ...inPath].filter((value) => isDistinctive(value) && !/\$|\{|%7B/.test(value));
}
