import { readFileSync } from "node:fs";
import { isHarnessError } from "../../platform/errors.js";
import { fileError } from "../../platform/files.js";
import { decodeText } from "../../platform/text.js";
import { renderTranscript } from "../../report/transcript.js";
import { parseBaseline } from "../../store/baseline-format.js";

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
    if (!isHarnessError(error)) throw error;
    return bytes;
  }
}
