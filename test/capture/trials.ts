import { Readable } from "node:stream";
import OpenAI from "openai";
import { installHooks } from "../../src/capture/clients/install.js";
import { trialContext } from "../../src/capture/current-trial.js";
import { loadCapture, openChannel } from "../../src/capture/open-channel.js";
import { TrialRecorder } from "../../src/capture/recorder.js";
import { checkRecording } from "../../src/capture/recording.js";
import { ReplayedLogins } from "../../src/capture/requests/logins.js";
import { RequestMatcher } from "../../src/capture/requests/matcher.js";
import { watchVolatileSources } from "../../src/capture/volatile/hooks.js";
import { TrialValues } from "../../src/capture/volatile/trial-values.js";
import { buildTrace } from "../../src/core/trace.js";
import { describeError } from "../../src/platform/errors.js";
import { toJsonValue } from "../../src/platform/json.js";
import { parseJson, stringifyJson } from "../../src/platform/long-numbers.js";
import { maskTrace } from "../../src/redact/masks.js";

installHooks();
watchVolatileSources();

/** Runs an agent on a real channel. The recording has been through JSON text and the check that a file gets. */
export async function runTrial(agent, { input = null, ...options } = {}) {
  const recorder = new TrialRecorder();
  const values = new TrialValues(options.volatile, [], recorder);
  const abort = new AbortController();
  let error = null;
  const settings = { mode: "live", keepRecording: true, masks: [], ignore: [], credentials: [], ...options };
  if (settings.mode !== "live") await loadCapture();
  const channel = openChannel({
    throttle: (request, next) => next(request),
    ...settings,
    crash: (thrown) => crash(thrown),
    masking: () => maskTrace(buildTrace({ suite_name: "", case_name: "", input }), settings.masks, recorder.secrets),
    requests: {
      mode: settings.mode,
      shared: { ofSuite: () => new RequestMatcher([], settings), logins: new ReplayedLogins() },
      late: { send: (request, upstream) => upstream(request), connect() {} },
      keepForSuite() {},
      ...options.requests,
    },
    recorder,
    values,
    signal: abort.signal,
    input,
    crashed: () => error !== null,
  });
  const ended = new Promise((resolve) => abort.signal.addEventListener("abort", () => resolve(null)));
  const crash = (thrown) => {
    error ??= describeError(thrown);
    abort.abort(thrown);
    return true;
  };
  const trial = { name: "suite/case", recorder, channel, signal: abort.signal, log() {}, crash };
  const running = trialContext.run(trial, () => recorder.log.follow(async () => agent(input, trial)));
  const output = await Promise.race([running.catch((thrown) => void crash(thrown)), ended]);
  const settled = await channel.settle();
  const calls = recorder.steps();
  const raw = buildTrace({
    suite_name: "suite",
    case_name: "case",
    input,
    output: toJsonValue(output),
    error,
    ...calls,
  });
  const masking = maskTrace(raw, settings.masks, [...settings.credentials, ...recorder.secrets]);
  values.describe(masking, options.expected);
  const text = stringifyJson(channel.finish(masking).recording);
  const recording = text && parseJson(text);
  if (recording) checkRecording(recording);
  return { ...settled, output, error, trace: masking.trace, recording, text, trial };
}

export function replayTrial(agent, { recording }, options = {}) {
  return runTrial(agent, { mode: "replay", recording, ...options });
}

export function clientOf(model, options = {}) {
  return new OpenAI({ baseURL: `${model.url}/v1`, apiKey: "test", maxRetries: 0, ...options });
}

/** Asks one question, and returns the answer's text. */
export async function ask(client, content, more = {}) {
  const messages = typeof content === "string" ? [{ role: "user", content }] : content;
  return (await client.chat.completions.create({ model: "gpt-4o", messages, ...more })).choices[0].message.content;
}

/** A plain tool loop. */
export async function loop(client, messages, tools, more = {}) {
  for (;;) {
    const request = { model: "gpt-4o", messages, ...more };
    const { completions } = client.chat;
    const reply = await (more.stream ? completions.stream(request).finalChatCompletion() : completions.create(request));
    const { message } = reply.choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    await Promise.all(
      message.tool_calls.map(async ({ id, function: { name, arguments: args } }) => {
        const content = JSON.stringify((await tools[name](JSON.parse(args))) ?? null);
        messages.push({ role: "tool", tool_call_id: id, content });
      }),
    );
  }
}

/** A script that asks for these tools, and then answers. */
export function askingFor(toolCalls, text = "Done.") {
  return ({ messages }) => (messages.at(-1).role === "tool" ? { text } : { toolCalls });
}

/** A body that never ends. */
export function endless() {
  const chunk = Buffer.alloc(2 ** 20, "x");
  return new Readable({
    read() {
      this.push(chunk);
    },
  });
}

export const user = (content) => ({ role: "user", content });
export const system = (content) => ({ role: "system", content });
