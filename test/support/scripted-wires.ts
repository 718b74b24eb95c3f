// How the scripted model reads each API's requests and words its replies.
import { crc32 } from "node:zlib";

/** Three deltas, cut with no regard for words. */
function pieces(text) {
  const characters = [...text];
  const size = Math.ceil(characters.length / 3);
  return [0, 1, 2].map((at) => characters.slice(at * size, (at + 1) * size).join("")).filter(Boolean);
}

function textOf(content) {
  if (!Array.isArray(content)) return content ?? "";
  const texts = content.map((part) => (part.json === undefined ? part.text : JSON.stringify(part.json)));
  return texts.filter((text) => text !== undefined).join("\n");
}

function parsed(json) {
  try {
    return JSON.parse(json || "{}");
  } catch {
    return json;
  }
}

const systemOf = (content) => (textOf(content) ? [{ role: "system", content: textOf(content) }] : []);
const roleOf = (role) => ({ developer: "system", model: "assistant" })[role] ?? role ?? "user";
const result = (id, content) => ({ role: "tool", tool_call_id: id, content: textOf(content) });

/** One turn of a request: its tool results first, then whatever else it says. */
function turn(role, content, calls = [], results = []) {
  const message = { role: roleOf(role), content: textOf(content), ...(calls.length > 0 && { tool_calls: calls }) };
  return results.length > 0 && message.content === "" ? results : [...results, message];
}

const data = (event) => `data: ${JSON.stringify(event)}\n\n`;
const named = (event) => `event: ${event.type}\n${data(event)}`;

const chat = {
  name: "openai-chat",
  path: /\/chat\/completions$/,
  read: (body, path) => ({
    model: /\/deployments\/([^/]+)/.exec(path)?.[1] ?? body.model,
    streamed: body.stream === true,
    tools: (body.tools ?? []).map((tool) => tool.function ?? tool),
    messages: (body.messages ?? []).flatMap(({ role, content, tool_calls, tool_call_id }) => {
      const asked = ({ id, function: call }) => ({ id, name: call.name, arguments: parsed(call.arguments) });
      return role === "tool" ? result(tool_call_id, content) : turn(role, content, tool_calls?.map(asked));
    }),
  }),
  head: ({ id, model }, object) => ({ id: `chatcmpl-${id}`, object, created: 1_700_000_000 + id, model }),
  call: ({ id, name }, json) => ({ id, type: "function", function: { name, arguments: json } }),
  finish: ({ calls }) => (calls.length > 0 ? "tool_calls" : "stop"),
  usage: ({ prompt, completion, cached }) => ({
    prompt_tokens: prompt,
    completion_tokens: completion,
    total_tokens: prompt + completion,
    prompt_tokens_details: { cached_tokens: cached },
  }),
  plain(reply) {
    const { text, reasoning, calls, usage } = reply;
    const message = {
      role: "assistant",
      content: text === "" && calls.length > 0 ? null : text,
      ...(reasoning && { reasoning_content: reasoning }),
      ...(calls.length > 0 && { tool_calls: calls.map((call) => chat.call(call, call.json)) }),
    };
    const choices = [{ index: 0, message, finish_reason: chat.finish(reply) }];
    return { ...chat.head(reply, "chat.completion"), choices, ...(usage && { usage: chat.usage(usage) }) };
  },
  stream(reply) {
    const head = chat.head(reply, "chat.completion.chunk");
    const chunk = (delta, finish_reason = null) => data({ ...head, choices: [{ index: 0, delta, finish_reason }] });
    return [
      chunk({ role: "assistant", content: "" }),
      ...pieces(reply.reasoning).map((reasoning_content) => chunk({ reasoning_content })),
      ...pieces(reply.text).map((content) => chunk({ content })),
      ...reply.calls.flatMap((call, index) => [
        chunk({ tool_calls: [{ index, ...chat.call(call, "") }] }),
        ...pieces(call.json).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
      chunk({}, chat.finish(reply)),
      ...(reply.usage ? [data({ ...head, choices: [], usage: chat.usage(reply.usage) })] : []),
      "data: [DONE]\n\n",
    ];
  },
};

const responses = {
  name: "openai-responses",
  path: /\/responses$/,
  read(body) {
    const items = typeof body.input === "string" ? [{ role: "user", content: body.input }] : (body.input ?? []);
    const messages = systemOf(body.instructions);
    for (const item of items) {
      if (item.type?.endsWith("_call_output")) messages.push(result(item.call_id, item.output));
      else if (item.call_id) {
        if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", content: "" });
        const call = { id: item.call_id, name: item.name, arguments: item.input ?? parsed(item.arguments) };
        messages.at(-1).tool_calls = [...(messages.at(-1).tool_calls ?? []), call];
      } else if (item.role && !item.tools) messages.push(...turn(item.role, item.content));
    }
    // Codex may declare its tools in an input item, and in namespaces.
    const tools = [body, ...items].flatMap((holder) => holder.tools ?? []).flatMap((tool) => tool.tools ?? tool);
    const withNames = tools.map((tool) => ({ name: tool.type, ...tool }));
    return { model: body.model, streamed: body.stream === true, tools: withNames, messages };
  },
  plain({ id, model, text, reasoning, calls, usage }) {
    const status = "completed";
    const output = calls.map(({ id: call_id, name, input, json }, at) =>
      typeof input === "string"
        ? { type: "custom_tool_call", id: `ctc_${id}_${at}`, status, call_id, name, input }
        : { type: "function_call", id: `fc_${id}_${at}`, status, call_id, name, arguments: json },
    );
    const content = [{ type: "output_text", text, annotations: [] }];
    if (text || calls.length === 0)
      output.unshift({ type: "message", id: `msg_${id}`, status, role: "assistant", content });
    if (reasoning)
      output.unshift({ type: "reasoning", id: `rs_${id}`, summary: [{ type: "summary_text", text: reasoning }] });
    const counts = usage && {
      input_tokens: usage.prompt,
      input_tokens_details: { cached_tokens: usage.cached },
      output_tokens: usage.completion,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: usage.prompt + usage.completion,
    };
    const head = { id: `resp_${id}`, object: "response", created_at: 1_700_000_000 + id, model };
    return { ...head, status, error: null, incomplete_details: null, output, usage: counts };
  },
  /** An item as it starts, and the events that fill it. */
  spell(item) {
    const deltas = (kind, text, place) => pieces(text).map((delta) => ({ type: `${kind}.delta`, ...place, delta }));
    if (item.call_id) {
      const field = item.type === "function_call" ? "arguments" : "input";
      const kind = `response.${item.type}_${field}`;
      const done = { type: `${kind}.done`, [field]: item[field] };
      return [{ ...item, status: "in_progress", [field]: "" }, ...deltas(kind, item[field]), done];
    }
    const [list, partKind, textKind] = item.summary
      ? ["summary", "response.reasoning_summary_part", "response.reasoning_summary_text"]
      : ["content", "response.content_part", "response.output_text"];
    const [part] = item[list];
    const place = { [`${list}_index`]: 0 };
    return [
      { ...item, [list]: [] },
      { type: `${partKind}.added`, ...place, part: { ...part, text: "" } },
      ...deltas(textKind, part.text, place),
      { type: `${textKind}.done`, ...place, text: part.text },
      { type: `${partKind}.done`, ...place, part },
    ];
  },
  stream(reply) {
    const response = responses.plain(reply);
    const events = [
      { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
      ...response.output.flatMap((item, output_index) => {
        const [started, ...filling] = responses.spell(item);
        return [
          { type: "response.output_item.added", output_index, item: started },
          ...filling.map((event) => ({ ...event, item_id: item.id, output_index })),
          { type: "response.output_item.done", output_index, item },
        ];
      }),
      { type: "response.completed", response },
    ];
    return events.map((event, sequence_number) => named({ ...event, sequence_number }));
  },
};

const anthropic = {
  name: "anthropic",
  path: /\/v1\/messages$/,
  read: (body) => ({
    model: body.model,
    streamed: body.stream === true,
    tools: (body.tools ?? []).map(({ name, description, input_schema }) => ({
      name,
      description,
      parameters: input_schema,
    })),
    messages: systemOf(body.system).concat(
      (body.messages ?? []).flatMap(({ role, content }) => {
        const blocks = (type) => (Array.isArray(content) ? content.filter((block) => block.type === type) : []);
        const calls = blocks("tool_use").map(({ id, name, input }) => ({ id, name, arguments: input }));
        const results = blocks("tool_result").map((block) => result(block.tool_use_id, block.content));
        return turn(role, content, calls, results);
      }),
    ),
  }),
  plain: ({ id, model, text, reasoning, calls, usage }) => ({
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: [
      ...(reasoning ? [{ type: "thinking", thinking: reasoning, signature: `signature${id}` }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map((call) => ({ type: "tool_use", id: call.id, name: call.name, input: call.input })),
    ],
    stop_reason: calls.length > 0 ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: usage
      ? {
          input_tokens: usage.prompt - usage.cached,
          cache_read_input_tokens: usage.cached,
          cache_creation_input_tokens: 0,
          output_tokens: usage.completion,
        }
      : {},
  }),
  spell({ type, text, thinking, signature, input, ...call }) {
    const deltas = (kind, field, whole) => pieces(whole).map((piece) => ({ type: kind, [field]: piece }));
    if (type === "text") return [{ type, text: "" }, ...deltas("text_delta", "text", text)];
    if (type === "thinking") {
      const signed = { type: "signature_delta", signature };
      return [{ type, thinking: "", signature: "" }, ...deltas("thinking_delta", "thinking", thinking), signed];
    }
    const json = typeof input === "string" ? input : JSON.stringify(input);
    return [{ type, ...call, input: {} }, ...deltas("input_json_delta", "partial_json", json)];
  },
  stream(reply) {
    const { content, stop_reason, usage, ...head } = anthropic.plain(reply);
    const early = reply.usage ? { ...usage, output_tokens: 1 } : {};
    const { output_tokens } = usage;
    return [
      { type: "message_start", message: { ...head, content: [], stop_reason: null, usage: early } },
      ...content.flatMap((block, index) => {
        const [content_block, ...deltas] = anthropic.spell(block);
        return [
          { type: "content_block_start", index, content_block },
          ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
          { type: "content_block_stop", index },
        ];
      }),
      { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage: { output_tokens } },
      { type: "message_stop" },
    ].map(named);
  },
};

const gemini = {
  name: "gemini",
  path: /:(streamG|g)enerateContent$/,
  read: (body, path) => ({
    model: /([^/]+):\w+$/.exec(path)[1],
    streamed: path.endsWith(":streamGenerateContent"),
    tools: (body.tools ?? [])
      .flatMap((tool) => tool.functionDeclarations ?? [])
      .map(({ parametersJsonSchema, ...tool }) => ({ parameters: parametersJsonSchema, ...tool })),
    messages: systemOf(body.systemInstruction?.parts).concat(
      (body.contents ?? []).flatMap(({ role, parts }) => {
        const all = (key) => parts.flatMap((part) => part[key] ?? []);
        const calls = all("functionCall").map(({ id = null, name, args }) => ({ id, name, arguments: args }));
        const results = all("functionResponse").map(({ id, name, response }) => ({
          ...result(id, JSON.stringify(response)),
          name,
        }));
        const spoken = parts.filter((part) => !part.thought);
        return turn(role, spoken, calls, results);
      }),
    ),
  }),
  /** As at Google, a call has no id, and its arguments come whole. */
  parts: ({ id, text, reasoning, calls }, cut) => [
    ...cut(reasoning).map((piece) => ({ text: piece, thought: true })),
    ...cut(text).map((piece) => ({ text: piece })),
    ...calls.map(({ name, input }) => ({ functionCall: { name, args: input }, thoughtSignature: btoa(`sig${id}`) })),
  ],
  chunk: ({ id, model, usage }, parts, isLast) => ({
    candidates: [{ index: 0, content: { role: "model", parts }, ...(isLast && { finishReason: "STOP" }) }],
    ...(isLast &&
      usage && {
        usageMetadata: {
          promptTokenCount: usage.prompt,
          cachedContentTokenCount: usage.cached,
          candidatesTokenCount: usage.completion,
          totalTokenCount: usage.prompt + usage.completion,
        },
      }),
    modelVersion: model,
    responseId: `response${id}`,
  }),
  plain(reply) {
    const parts = gemini.parts(reply, (text) => (text ? [text] : []));
    return gemini.chunk(reply, parts, true);
  },
  stream(reply) {
    const parts = gemini.parts(reply, pieces);
    if (parts.length === 0) parts.push({ text: "" });
    return parts.map((part, at) => data(gemini.chunk(reply, [part], at === parts.length - 1)));
  },
};

function awsFrame(type, payload) {
  const uint32 = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const signed = (...parts) => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))]);
  const header = ([name, value]) =>
    `${String.fromCharCode(name.length)}${name}\x07\0${String.fromCharCode(value.length)}${value}`;
  const fields = { ":event-type": type, ":content-type": "application/json", ":message-type": "event" };
  const headers = Buffer.from(Object.entries(fields).map(header).join(""));
  const body = Buffer.from(JSON.stringify(payload));
  return signed(signed(uint32(16 + headers.length + body.length), uint32(headers.length)), headers, body);
}

const bedrock = {
  name: "bedrock",
  path: /\/converse(-stream)?$/,
  streamType: "application/vnd.amazon.eventstream",
  read: (body, path) => ({
    model: decodeURIComponent(path.split("/").at(-2)),
    streamed: path.endsWith("-stream"),
    tools: (body.toolConfig?.tools ?? [])
      .flatMap((tool) => tool.toolSpec ?? [])
      .map(({ inputSchema, ...tool }) => ({ ...tool, parameters: inputSchema?.json })),
    messages: systemOf(body.system).concat(
      (body.messages ?? []).flatMap(({ role, content }) => {
        const all = (key) => content.flatMap((block) => block[key] ?? []);
        const calls = all("toolUse").map(({ toolUseId, name, input }) => ({ id: toolUseId, name, arguments: input }));
        const results = all("toolResult").map((block) => result(block.toolUseId, block.content));
        return turn(role, content, calls, results);
      }),
    ),
  }),
  plain({ id, text, reasoning, calls, usage }) {
    const content = [
      ...(reasoning ? [{ reasoningContent: { reasoningText: { text: reasoning, signature: `signature${id}` } } }] : []),
      ...(text ? [{ text }] : []),
      ...calls.map((call) => ({ toolUse: { toolUseId: call.id, name: call.name, input: call.input } })),
    ];
    const counts = usage && {
      inputTokens: usage.prompt - usage.cached,
      cacheReadInputTokens: usage.cached,
      outputTokens: usage.completion,
      totalTokens: usage.prompt + usage.completion,
    };
    return {
      output: { message: { role: "assistant", content } },
      stopReason: calls.length > 0 ? "tool_use" : "end_turn",
      metrics: { latencyMs: 1 },
      ...(counts && { usage: counts }),
    };
  },
  spell({ text, reasoningContent, toolUse }) {
    const deltas = (whole, wrap) => pieces(whole).map((piece) => ["contentBlockDelta", { delta: wrap(piece) }]);
    if (text) return deltas(text, (piece) => ({ text: piece }));
    if (reasoningContent)
      return deltas(reasoningContent.reasoningText.text, (piece) => ({ reasoningContent: { text: piece } }));
    const { input, ...call } = toolUse;
    const json = typeof input === "string" ? input : JSON.stringify(input);
    const start = ["contentBlockStart", { start: { toolUse: call } }];
    return [start, ...deltas(json, (piece) => ({ toolUse: { input: piece } }))];
  },
  stream(reply) {
    const { output, stopReason, ...metadata } = bedrock.plain(reply);
    return [
      awsFrame("messageStart", { role: "assistant" }),
      ...output.message.content.flatMap((block, contentBlockIndex) =>
        [...bedrock.spell(block), ["contentBlockStop", {}]].map(([type, event]) =>
          awsFrame(type, { contentBlockIndex, ...event }),
        ),
      ),
      awsFrame("messageStop", { stopReason }),
      awsFrame("metadata", metadata),
    ];
  },
};

const gateway = {
  name: "vercel-gateway",
  path: /\/language-model$/,
  read: (body, _path, headers) => ({
    model: headers["ai-language-model-id"],
    streamed: headers["ai-language-model-streaming"] === "true",
    tools: (body.tools ?? []).map(({ name, description, inputSchema }) => ({
      name,
      description,
      parameters: inputSchema,
    })),
    messages: body.prompt.flatMap(({ role, content }) => {
      const parts = (type) => (Array.isArray(content) ? content.filter((part) => part.type === type) : []);
      const calls = parts("tool-call").map((part) => ({
        id: part.toolCallId,
        name: part.toolName,
        arguments: part.input,
      }));
      const results = parts("tool-result").map((part) => result(part.toolCallId, JSON.stringify(part.output.value)));
      return turn(role, Array.isArray(content) ? parts("text") : content, calls, results);
    }),
  }),
  plain: ({ id, model, text, reasoning, calls, usage }) => ({
    content: [
      ...(reasoning ? [{ type: "reasoning", text: reasoning }] : []),
      ...(text ? [{ type: "text", text }] : []),
      ...calls.map((call) => ({ type: "tool-call", toolCallId: call.id, toolName: call.name, input: call.json })),
    ],
    finishReason: { unified: calls.length > 0 ? "tool-calls" : "stop" },
    usage: {
      inputTokens: { total: usage?.prompt, cacheRead: usage?.cached },
      outputTokens: { total: usage?.completion },
    },
    providerMetadata: { gateway: { cost: usage?.cost?.toString(), generationId: `gen_${id}` } },
    response: { id: `msg_${id}`, modelId: model },
    warnings: [],
  }),
  stream(reply) {
    const { content, response, warnings, ...finish } = gateway.plain(reply);
    const spell = (part, at) => {
      const [kind, id] = part.toolName ? ["tool-input", part.toolCallId] : [part.type, String(at)];
      const deltas = pieces(part.text ?? part.input).map((delta) => ({ type: `${kind}-delta`, id, delta }));
      const spelled = [{ type: `${kind}-start`, id, toolName: part.toolName }, ...deltas, { type: `${kind}-end`, id }];
      return part.toolName ? [...spelled, part] : spelled;
    };
    const opening = [
      { type: "stream-start", warnings },
      { type: "response-metadata", ...response },
    ];
    return [...opening, ...content.flatMap(spell), { type: "finish", ...finish }].map(data);
  },
};

const invoke = {
  name: "bedrock-invoke",
  path: /\/invoke(-with-response-stream)?$/,
  streamType: bedrock.streamType,
  read: (body, path) => ({
    ...anthropic.read(body),
    model: decodeURIComponent(path.split("/").at(-2)),
    streamed: path.endsWith("-stream"),
  }),
  plain: anthropic.plain,
  stream: (reply) =>
    anthropic
      .stream(reply)
      .map((event) =>
        awsFrame("chunk", { bytes: Buffer.from(event.split("\n")[1].slice("data: ".length)).toString("base64") }),
      ),
};

const ollama = {
  name: "ollama",
  path: /\/api\/chat$/,
  streamType: "application/x-ndjson",
  read: (body) => ({
    model: body.model,
    streamed: body.stream !== false,
    tools: (body.tools ?? []).map((tool) => tool.function),
    messages: body.messages.flatMap(({ role, content, tool_calls = [] }) =>
      turn(
        role,
        content,
        tool_calls.map((call) => ({ id: null, ...call.function })),
      ),
    ),
  }),
  line: ({ model }, said) => ({ model, message: { role: "assistant", content: "", ...said }, done: false }),
  calls: ({ calls }) => calls.map(({ name, input }) => ({ function: { name, arguments: input } })),
  end: ({ usage }) => ({
    done: true,
    done_reason: "stop",
    prompt_eval_count: usage?.prompt,
    eval_count: usage?.completion,
  }),
  plain: (reply) => ({
    ...ollama.line(reply, { content: reply.text, thinking: reply.reasoning, tool_calls: ollama.calls(reply) }),
    ...ollama.end(reply),
  }),
  stream: (reply) =>
    [
      ...pieces(reply.reasoning).map((thinking) => ollama.line(reply, { thinking })),
      ...pieces(reply.text).map((content) => ollama.line(reply, { content })),
      ...ollama.calls(reply).map((call) => ollama.line(reply, { tool_calls: [call] })),
      { ...ollama.line(reply), ...ollama.end(reply) },
    ].map((line) => `${JSON.stringify(line)}\n`),
};

const interactions = {
  name: "gemini-interactions",
  path: /\/interactions$/,
  read: (body) => ({
    model: body.model,
    streamed: body.stream === true,
    tools: body.tools ?? [],
    messages: systemOf(body.system_instruction).concat(
      body.input.flatMap(({ type, content, ...step }) => {
        if (type === "function_result") return result(step.call_id, JSON.stringify(step.result));
        if (type === "function_call") return turn("model", "", [step]);
        return type === "thought" ? [] : turn(type === "user_input" ? "user" : "model", content);
      }),
    ),
  }),
  plain: ({ id, model, text, reasoning, calls, usage }) => ({
    id: `interaction_${id}`,
    model,
    status: calls.length > 0 ? "requires_action" : "completed",
    steps: [
      ...(reasoning ? [{ type: "thought", summary: [{ type: "text", text: reasoning }] }] : []),
      ...(text ? [{ type: "model_output", content: [{ type: "text", text }] }] : []),
      ...calls.map((call) => ({ type: "function_call", id: call.id, name: call.name, arguments: call.input })),
    ],
    ...(usage && {
      usage: {
        total_input_tokens: usage.prompt,
        total_cached_tokens: usage.cached,
        total_output_tokens: usage.completion,
      },
    }),
  }),
  spell({ summary, content, arguments: input, ...step }) {
    const texts = ([{ text }]) => pieces(text).map((piece) => ({ type: "text", text: piece }));
    if (summary) return [step, ...texts(summary).map((piece) => ({ type: "thought_summary", content: piece }))];
    if (content) return [step, ...texts(content)];
    return [
      { ...step, arguments: {} },
      ...pieces(JSON.stringify(input)).map((piece) => ({ type: "arguments_delta", arguments: piece })),
    ];
  },
  stream(reply) {
    const { steps, ...interaction } = interactions.plain(reply);
    const events = steps
      .map(interactions.spell)
      .flatMap(([step, ...deltas], index) => [
        { event_type: "step.start", index, step },
        ...deltas.map((delta) => ({ event_type: "step.delta", index, delta })),
        { event_type: "step.stop", index },
      ]);
    return [
      data({ event_type: "interaction.created", interaction: { id: interaction.id, status: "in_progress" } }),
      ...events.map(data),
      data({ event_type: "interaction.completed", interaction }),
      "data: [DONE]\n\n",
    ];
  },
};

const completions = {
  name: "openai-completions",
  path: /\/v1\/completions$/,
  read: (body) => ({
    model: body.model,
    streamed: body.stream === true,
    tools: [],
    messages: turn("user", body.prompt),
  }),
  chunk: (reply, text, isLast) => ({
    ...chat.head(reply, "text_completion"),
    choices: [{ index: 0, text, finish_reason: isLast ? "stop" : null }],
    ...(isLast && reply.usage && { usage: chat.usage(reply.usage) }),
  }),
  plain: (reply) => completions.chunk(reply, reply.text, true),
  stream: (reply) => [
    ...pieces(reply.text).map((text, at, all) => data(completions.chunk(reply, text, at === all.length - 1))),
    "data: [DONE]\n\n",
  ],
};

export const WIRES = [chat, responses, anthropic, gemini, bedrock, gateway, invoke, ollama, interactions, completions];
