import { fileURLToPath } from "node:url";
import { codeOf, describeError, isToolError, messageOf } from "../core/errors.js";

/** Why a file didn't load, in a line or two: the cause, and where in the user's code, with no stack. */
export function explainLoadError(error: unknown): string {
  const message = messageOf(error);
  if (isToolError(error)) return `${message.replace(/\.$/, "")}${placeOf(error)}.`;
  const syntax = /^(.+:\d+:\d+): ERROR: (.+)$/m.exec(message);
  if (syntax) return `syntax error at ${shorten(syntax[1] as string)}: ${syntax[2]}. Fix it and run again.`;
  const [firstLine = ""] = describeError(error).split("\n");
  if (codeOf(error)?.endsWith("MODULE_NOT_FOUND")) {
    return `${shorten(firstLine.replace(/^\w+: /, ""))}. Check the import's path, or install the package.`;
  }
  return `${shorten(firstLine).replace(/\.$/, "")}${placeOf(error)}. Fix it and run again.`;
}

function placeOf(error: unknown): string {
  const frames = error instanceof Error ? (error.stack ?? "").split("\n").filter((line) => /^\s+at /.test(line)) : [];
  const ours = fileURLToPath(new URL(".", import.meta.url));
  for (const frame of frames) {
    const [, file, line] =
      /(?:\(|at (?:async )?)((?:file:\/\/|\/|[A-Z]:\\)[^?]*?)(?:\?.*?)?:(\d+):\d+\)?$/.exec(frame) ?? [];
    const path = file?.startsWith("file:") ? fileURLToPath(file) : file;
    if (path && !path.includes("node_modules") && !path.startsWith(ours)) return ` (at ${shorten(path)}:${line})`;
  }
  return "";
}

function shorten(text: string): string {
  const folder = process.cwd();
  return text.replaceAll(`file://${folder}/`, "").replaceAll(`${folder}/`, "").replaceAll(`${folder}\\`, "");
}
