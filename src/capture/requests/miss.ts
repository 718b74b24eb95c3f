// This file is loaded only after a miss, since it needs the diff libraries.
import { diffValues } from "../../compare/diff-values.js";
import { describeValueChange } from "../../compare/diff-wording.js";
import { requestName } from "../../compare/requests.js";
import { readableText } from "../../compare/text-diff.js";
import type { ReplayReport } from "../../core/transport.js";
import type { Json } from "../../platform/json.js";
import type { ComparedRequest } from "./matcher.js";

/** A request that was not sent, with the recorded one that is most like it. */
export interface RequestMiss {
  requested: ComparedRequest;
  nearest: { compared: ComparedRequest; isUsed: boolean } | undefined;
  /** It says why, where the difference from the nearest request is not the reason. */
  reason?: string;
  isHeld: boolean;
  /** `--replay-or-live` would hold it back. */
  isWrite?: boolean;
  /** The case's requests were never recorded. */
  isUnknown?: boolean;
}

/** `mask` comes first, since a value that was cut short for the summary could no longer be found. */
export function describeRequestMiss(miss: RequestMiss, mask: (value: Json) => Json): NonNullable<ReplayReport["miss"]> {
  const requested = mask(miss.requested) as ComparedRequest;
  const recorded = miss.nearest && (mask(miss.nearest.compared) as ComparedRequest);
  const cause = miss.reason ?? whatDiffers(recorded, requested, miss.nearest?.isUsed ?? false);
  return {
    summary: `${requestName(requested)}${miss.isHeld ? " was held back" : ""}: ${cause}`,
    recorded: recorded ? requestText(recorded) : "",
    requested: requestText(requested),
    ...(miss.isHeld && { held: true }),
    ...(miss.isWrite && { write: true }),
    ...(miss.isUnknown && { unknown: true }),
  };
}

function whatDiffers(recorded: ComparedRequest | undefined, requested: ComparedRequest, isUsed: boolean): string {
  if (!recorded) return "the recording has no such request";
  if (recorded.url !== requested.url || recorded.method !== requested.method)
    return `the recording has ${requestName(recorded)}`;
  const changes = (["query", "body"] as const).flatMap((part) =>
    diffValues("", recorded[part], requested[part]).map((change) => ({ ...change, path: change.path || part })),
  );
  if (changes.length === 0) return isUsed ? "it was made more often than when it was recorded" : "its vectors differ";
  const shown = changes.slice(0, 3).map((change) => `${change.path} ${describeValueChange(change)}`);
  return shown.join(", ") + (changes.length > 3 ? `, and ${changes.length - 3} more` : "");
}

function requestText({ method, url, query, body }: ComparedRequest): string {
  const fields = Object.entries(query ?? {}).map(([name, value]) => `?${name}=${value}`);
  return [`${method} ${url}`, ...fields, ...(body === null ? [] : [readableText(body)])].join("\n");
}
