// The step of the transport chain that sends a model call as it would be without some parts of an edit.

import { withoutCapture } from "../../../capture/current-trial.js";
import type { Provider } from "../../../capture/providers/provider.js";
import { isSigned, modelCallOf, withBody } from "../../../capture/request.js";
import { responseFrom } from "../../../capture/responses.js";
import { asToday } from "../../../capture/volatile/clock.js";
import type { EditParts } from "../../../compare/parts/edit-parts.js";
import type { Change } from "../../../compare/parts/types.js";
import type { VolatileValue } from "../../../core/trace.js";
import type { TransportStep } from "../../../core/transport.js";
import type { Json, JsonObject } from "../../../platform/json.js";
import { objectOf, stringOf } from "../../../platform/json-fields.js";
import { stringifyJson } from "../../../platform/long-numbers.js";
import { mapTexts, replaceAt, ValueFinder } from "../../../redact/volatile.js";
import { layoutOf } from "./layouts.js";
import { putParameterBack, putToolsBack, withToolsRenamed } from "./settings.js";
import { putMessagesBack, putTextsBack } from "./texts.js";

export interface PutBack {
  edit: EditParts;
  ids: ReadonlySet<string>;
  /** These are the baseline's dates and ids. */
  volatile: readonly VolatileValue[];
  /** It is told of a request whose signature a change would break. That request is then not sent. */
  onSigned(): Error;
}

export function putBackStep({ edit, ids, volatile, onSigned }: PutBack): TransportStep {
  // The old text is sent as it would be written today.
  const days = new ValueFinder(
    volatile.filter(({ kind }) => /^today( in words)?$/.test(kind)).map(({ value }) => value),
  );
  const renew = (text: string): string => replaceAt(text, days.find(text), (day) => withoutCapture(() => asToday(day)));
  return async (request, next) => {
    const call = modelCallOf(request);
    if (call?.kind !== "readable") return next(request);
    const { provider, url } = call;
    const parsed = provider.parseRequest(url, call.body, request.headers);
    const changes = edit
      .changesOf(parsed)
      .filter((change) => !("id" in change) || ids.has(change.id))
      .map((change) =>
        "before" in change && change.before
          ? ({ ...change, before: mapTexts(change.before as Json, renew) } as Change)
          : change,
      );
    const of = <Kind extends Change["kind"]>(...kinds: Kind[]): Extract<Change, { kind: Kind }>[] =>
      changes.filter((change): change is Extract<Change, { kind: Kind }> => kinds.includes(change.kind as Kind));

    let body = structuredClone(call.body);
    const layout = layoutOf(provider.name, body);
    putTextsBack(body, layout, of("text"), ids, ({ text }) => renew(text));
    for (const change of of("messages").toReversed()) putMessagesBack(body, layout, change);
    for (const change of of("parameter")) putParameterBack(body, layout, change);
    if (of("tool", "order").length > 0) putToolsBack(body, layout, of("tool", "order"));
    const renames = of("tool")
      .map(({ before, after }) => [after, before].map((tool) => stringOf(objectOf(tool).name)) as [string, string])
      .filter(([now, old]) => now && old && now !== old);
    if (renames.length > 0) body = withToolsRenamed(body, new Map(renames)) as JsonObject;
    const model = of("model").find(({ after }) => after === parsed.model);
    const swapped = model ? provider.withModel(url, body, model.before) : { url, body };
    if (!model && stringifyJson(body) === stringifyJson(call.body)) return next(request);
    if (isSigned(request)) throw onSigned();

    const response = await next(withBody(request, swapped));
    if (renames.length === 0 || !response.ok) return response;
    return renamed(response, provider, new Map(renames.map(([now, old]) => [old, now])));
  };
}

/** Today's code knows a renamed tool only by its new name. */
async function renamed(response: Response, provider: Provider, names: Map<string, string>): Promise<Response> {
  const decoded = provider.decode(
    new Uint8Array(await response.arrayBuffer()),
    response.headers.get("content-type") ?? "",
  );
  const { bytes, contentType } = provider.encode(withToolsRenamed(decoded, names) as typeof decoded);
  return responseFrom(response.url, bytes, { status: response.status, headers: { "content-type": contentType } });
}
