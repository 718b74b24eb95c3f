// The AI SDK gives the model only the message of a tool's error, so the prompt doesn't show that the tool failed.
import { describeError } from "../platform/errors.js";
import { toJsonValue } from "../platform/json.js";
import { processWide } from "../platform/process-wide.js";
import { currentTrial } from "./current-trial.js";

interface ToolEnd {
  toolCall: { toolCallId: string; toolName: string; input: unknown };
  /** Version 6 has these two. */
  success?: boolean;
  error?: unknown;
  /** Version 7 has this. */
  toolOutput?: { type: string; error?: unknown };
}

function noteFailure({ toolCall, success, error, toolOutput }: ToolEnd): void {
  if (success !== false && toolOutput?.type !== "tool-error") return;
  currentTrial()?.recorder.toolFailures.push({
    id: toolCall.toolCallId,
    name: toolCall.toolName,
    arguments: toJsonValue(toolCall.input),
    error: describeError(toolOutput ? toolOutput.error : error),
  });
}

/** Every copy of the SDK reads its listeners from one global list, so we need not load it. */
export function watchAiSdkErrors(): void {
  processWide("AI SDK errors", () => {
    const globals = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: object[] };
    globals.AI_SDK_TELEMETRY_INTEGRATIONS ??= [];
    return globals.AI_SDK_TELEMETRY_INTEGRATIONS.push({
      onToolCallFinish: noteFailure,
      onToolExecutionEnd: noteFailure,
    });
  });
}
