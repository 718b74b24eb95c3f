import type { HttpCall } from "../core/trace.js";
import type { Json } from "../platform/json.js";
import type { DiffCollector } from "./diff-collector.js";
import type { ValueChange } from "./diff-types.js";
import { valueChange } from "./diff-values.js";
import { requestParts } from "./requests.js";

/** A request that only one side has is one change, which holds its query and body. */
export function diffHttpCall(
  before: HttpCall | undefined,
  after: HttpCall | undefined,
  collector: DiffCollector,
): ValueChange[] {
  if (!before || !after) {
    const { query, body } = requestParts((before ?? after) as HttpCall);
    const whole = (path: string, value: Json): ValueChange => valueChange(path, before && value, after && value);
    return [
      ...(Object.keys(query).length > 0 ? [whole("query", query)] : []),
      ...(body === null ? [] : [whole("body", body)]),
    ];
  }
  const [old, now] = [requestParts(before), requestParts(after)];
  const target = (["method", "address", "query"] as const).flatMap((part) =>
    collector.values(part, old[part], now[part]),
  );
  return [
    // Two addresses may differ in the order of their parameters alone.
    ...(target.length > 0 ? target : collector.values("address", before.url, after.url)),
    ...collector.values("body", old.body, now.body),
    ...collector.values("status", before.status, after.status),
    ...collector.values("error", before.error, after.error),
  ];
}
