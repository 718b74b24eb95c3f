import { priceCalls } from "../../capture/providers/prices.js";
import { TrialRecorder } from "../../capture/recorder.js";
import { totalsOf } from "../../core/trace.js";
import { HarnessError, isHarnessError, messageOf } from "../../platform/errors.js";
import type { InternalOptions } from "./options.js";
import { openSession } from "./session.js";
import type { AgentSpec } from "./spec.js";

/** Uses a coding agent as a plain model. It gets no tools and an empty folder, so by default it needs no sandbox. */
export async function answerOnce(
  spec: AgentSpec,
  options: InternalOptions,
  prompt: string,
  signal: AbortSignal,
): Promise<{ text: string; costUsd: number | null }> {
  const recorder = new TrialRecorder();
  const quiet = { log() {}, note() {} };
  const context = { recorder, signal, trial: 0, suiteDir: process.cwd(), options: {}, settings: {}, ...quiet };
  const session = await openSession(spec, options, context, {
    sandbox: options.sandbox ?? { kind: "local" },
    network: "open",
    allowedTools: [],
    permissionMode: "bypassPermissions",
    mcpServers: {},
    skillsFrom: [],
    plugins: [],
    tracksInputs: false,
  });
  try {
    const text = String(await session.send(prompt, []));
    if (recorder.coding?.incomplete) throw new Error("its answer broke off");
    const calls = recorder.llmCalls;
    await priceCalls(calls);
    return { text, costUsd: calls.length === 0 ? null : totalsOf(calls).total_cost_usd };
  } catch (error) {
    throw isHarnessError(error) || signal.aborted
      ? error
      : new HarnessError(`${spec.name} gave no answer: ${messageOf(error)}`);
  } finally {
    await session.close?.();
  }
}
