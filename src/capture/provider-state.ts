// A request may name what its provider kept from an earlier call, such as a response, a conversation or a container.
import type { WireRequest } from "../core/transport.js";
import { isObject, type Json, type JsonObject } from "../platform/json.js";
import { type Field, objectOf, objectsOf, stringOf } from "../platform/json-fields.js";

/** What a request takes over from earlier calls. */
export interface Carried {
  /** These ids name history that the provider keeps, and that the request leaves out. */
  history: string[];
  /** These name single items, containers and unfinished answers that the provider keeps. */
  items: string[];
  /** These sign thinking that the request hands back. The provider refuses thinking that was changed. */
  signatures: string[];
}

/** Ollama's history is a list of token ids, which a recording may have left out. It goes by this name. */
const OLLAMA_CONTEXT = "context";
const HANDED_OUT = new Set([
  "id",
  "container_id",
  "responseId",
  "continuationToken",
  "continuation_token",
  "token",
  "signature",
]);
const STATE_PARAMETERS = [
  "previous_response_id",
  "previous_interaction_id",
  "conversation",
  "thread",
  "container",
  OLLAMA_CONTEXT,
];
const OPENAI_HOST = /(?:^|\.)(?:api\.openai\.com|openai\.azure\.com)$/;
const OPENAI_CLIENT = /^(?:(?:Async)?(?:Azure)?OpenAI|Agents)\//;

const idOf = (value: Field): string => stringOf(isObject(value) ? value.id : value);

export function carriedBy(body: JsonObject): Carried {
  const { previous_response_id, previous_interaction_id, conversation, thread, container, resumption } = body;
  const history = [previous_response_id, previous_interaction_id, conversation, objectOf(thread).previous_message_id];
  history.push(...historyAtGateway(body), Array.isArray(body.context) ? OLLAMA_CONTEXT : undefined);
  // An item with nothing but its id is a reference, and so is reasoning that doesn't bring its content.
  const isReference = ({ type, role, encrypted_content }: JsonObject): boolean =>
    type === "item_reference" || (!type && !role) || (type === "reasoning" && !encrypted_content);
  const items = [
    ...objectsOf(body.input).filter(isReference),
    ...objectsOf(body.tools).map((tool) => tool.container),
    ...[
      container,
      body.continuationToken,
      body.continuation_token,
      isObject(resumption) ? resumption.token : resumption,
    ],
  ];
  const signatures = objectsOf(body.messages ?? body.prompt)
    .flatMap(({ content }) => objectsOf(content))
    .map((block) => (block.providerOptions ? objectOf(objectOf(block.providerOptions).anthropic) : block))
    .map((block) => block.signature ?? objectOf(objectOf(block.reasoningContent).reasoningText).signature);
  const idsOf = (values: Field[]): string[] => values.map(idOf).filter(Boolean);
  return { history: idsOf(history), items: idsOf(items), signatures: idsOf(signatures) };
}

/** Vercel's gateway passes OpenAI's options on, under the AI SDK's names. */
function historyAtGateway({ providerOptions }: JsonObject): Field[] {
  const { previousResponseId, conversation } = objectOf(objectOf(providerOptions).openai);
  return [previousResponseId, conversation];
}

/** Lists the ids and signatures in a response that a later request may name. */
export function handedOutIn(value: Json | undefined, found: Set<string> = new Set()): Set<string> {
  if (typeof value !== "object" || value === null) return found;
  for (const [key, item] of Object.entries(value)) {
    if (typeof item === "string" && HANDED_OUT.has(key)) found.add(item);
    else if (key === OLLAMA_CONTEXT && Array.isArray(item)) found.add(key);
    else handedOutIn(item, found);
  }
  return found;
}

/** Tells whether a recorded call left part of its conversation with the provider. */
export function usesState({ parameters = {}, follows }: { parameters?: JsonObject; follows?: number[] }): boolean {
  return (
    follows !== undefined ||
    STATE_PARAMETERS.some((key) => key in parameters) ||
    historyAtGateway(parameters).some(Boolean)
  );
}

/**
 * Tells whether a request makes a conversation or a container at OpenAI, or concerns one of `made`. Other services have
 * such paths too, and there they are writes.
 */
export function isAboutOwnState({ url, method, headers }: WireRequest, made: () => ReadonlySet<string>): boolean {
  if (!/\/(?:conversations|containers|responses)\b/.test(url)) return false;
  const { hostname, pathname } = new URL(url);
  if (!OPENAI_HOST.test(hostname) && !OPENAI_CLIENT.test(headers.get("user-agent") ?? "")) return false;
  if (/\/(?:conversations|containers)$/.test(pathname)) return method === "POST";
  const [, id] = /\/(?:conversations|containers|responses)\/([^/]+)/.exec(pathname) ?? [];
  return id !== undefined && made().has(id);
}
