import { type Commit, shortHash } from "../../platform/git/commit.js";
import { clip } from "./layout.js";
import { paint, type TerminalStyle } from "./style.js";

export function commitLine({ hash, date, author, subject }: Commit, style: TerminalStyle): string {
  const rest = clip(`${date.slice(0, 10)}  ${subject}  (${author})`, style.width - 10);
  return `${paint(style, shortHash(hash), "yellow")}  ${rest}`;
}
