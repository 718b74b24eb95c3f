import { readFileSync } from "node:fs";
import { isToolError } from "../core/errors.js";
import { decodeText } from "../core/text.js";
import { renderTranscript } from "../reporters/transcript.js";
import { parseBaseline } from "../store/baseline-format.js";
import { fileError } from "../store/files.js";

/** A baseline's transcript. Any other file comes back as it is, since an error would end the whole `git log`. */
export function transcriptOrRaw(path: string): string | Buffer {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw fileError("read", path, error);
  }
  try {
    return renderTranscript(parseBaseline(decodeText(bytes), path));
  } catch (error) {
    if (!isToolError(error)) throw error;
    return bytes;
  }
}
