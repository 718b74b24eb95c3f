// An older baseline lists no requests, so nothing shows what a branch's code has changed about them.
import type { Baseline } from "../core/baseline.js";
import type { BlockingChange } from "../core/run.js";
import { fingerprint } from "../platform/json.js";
import { plural } from "../platform/text.js";
import { comparable } from "./behaviour.js";
import { newAcceptances } from "./blocking-changes.js";
import { describeWrite, storedWrites } from "./case-summary.js";
import { sentFingerprint } from "./requests.js";

/** A case's first recorded requests need no acceptance, unless the branch also has `changedCode`. */
export function firstRequests(
  before: Baseline,
  after: Baseline,
  changedCode: readonly string[] = [],
): BlockingChange[] {
  const [file, ...others] = changedCode;
  if (before.trace.http_calls || !after.trace.http_calls?.length || file === undefined) return [];
  const id = `first requests ${fingerprint(sentFingerprint(comparable(after.trace, [])))}`;
  const files = others.length > 0 ? `${file} and ${plural(others.length, "other file")}` : file;
  const writes = storedWrites(after).filter(({ step }) => step?.startsWith("http "));
  const text =
    `its first recorded requests can't be compared, and ${files} changed too: upgrade in a branch of its own, ` +
    `or accept that it sends ${writes.map(describeWrite).join("; ") || "no write"}`;
  const reason = newAcceptances(before, after).find((one) => one.id === id)?.reason;
  return [{ id, kind: "failure", text, ...(reason !== undefined && { reason }) }];
}
