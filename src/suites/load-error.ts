import { codeOf, describeError, isHarnessError, messageOf } from "../platform/errors.js";
import { userFrames } from "../platform/stack.js";

/** Explains why a file didn't load, with the cause and its place in the user's code, but no stack. */
export function explainLoadError(error: unknown): string {
  const message = messageOf(error);
  if (isHarnessError(error)) return `${message.replace(/\.$/, "")}${placeOf(error)}.`;
  const syntax = /^(.+:\d+:\d+): ERROR: (.+)$/m.exec(message);
  if (syntax) return `syntax error at ${shorten(syntax[1] as string)}: ${syntax[2]}. Fix it and run again.`;
  const [firstLine = ""] = describeError(error).split("\n");
  if (codeOf(error)?.endsWith("MODULE_NOT_FOUND")) {
    return `${shorten(firstLine.replace(/^\w+: /, ""))}. Check the import's path, or install the package.`;
  }
  return `${shorten(firstLine).replace(/\.$/, "")}${placeOf(error)}. Fix it and run again.`;
}

function placeOf(error: unknown): string {
  const [frame] = userFrames(error);
  return frame ? ` (at ${frame.place})` : "";
}

function shorten(text: string): string {
  const folder = process.cwd();
  return text.replaceAll(`file://${folder}/`, "").replaceAll(`${folder}/`, "").replaceAll(`${folder}\\`, "");
}
