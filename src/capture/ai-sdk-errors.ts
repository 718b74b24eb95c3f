// The AI SDK gives the model only the message of a tool's error, so the prompt doesn't show that the tool failed.
import type { ToolFailure } from "../core/tool-calls.js";
import { describeError } from "../platform/errors.js";
import { toJsonValue } from "../platform/json.js";

interface ToolEnd {
  toolCall: { toolCallId: string; toolName: string; input: unknown };
  /** Version 6 has these two. */
  success?: boolean;
  error?: unknown;
  /** Version 7 has this. */
  toolOutput?: { type: string; error?: unknown };
}

/** Every copy of the SDK reads its listeners from one global list, so we need not load it. */
export function watchAiSdkErrors(report: (failure: ToolFailure) => void): void {
  const onEnd = ({ toolCall, success, error, toolOutput }: ToolEnd): void => {
    if (success !== false && toolOutput?.type !== "tool-error") return;
    report({
      id: toolCall.toolCallId,
      name: toolCall.toolName,
      arguments: toJsonValue(toolCall.input),
      error: describeError(toolOutput ? toolOutput.error : error),
    });
  };
  const globals = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: object[] };
  globals.AI_SDK_TELEMETRY_INTEGRATIONS ??= [];
  globals.AI_SDK_TELEMETRY_INTEGRATIONS.push({ onToolCallFinish: onEnd, onToolExecutionEnd: onEnd });
}
