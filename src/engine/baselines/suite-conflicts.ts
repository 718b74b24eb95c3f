import { join } from "node:path";
import {
  decodeSuiteRecording,
  readSuiteRecording,
  type SuiteRecording,
  withOthers,
} from "../../capture/requests/suite-recording.js";
import { catchHarnessError } from "../../platform/errors.js";
import { listFolder } from "../../platform/files.js";
import type { JsonObject } from "../../platform/json.js";
import { writeStored } from "../../store/changes.js";
import { sidesOf } from "../../store/merge-sides.js";
import { ConflictError, MismatchError } from "../../store/stored-json.js";
import { SUITE_RECORDING_FILE, writeSuiteFile } from "../../store/suite-recordings.js";
import type { AnyRunOptions } from "../options.js";

/** A suite's file makes requests as it loads, so before that each torn recording of a suite gets those of both sides. */
export async function resolveSuiteConflicts(root: string, { replayOrLive, force }: AnyRunOptions): Promise<void> {
  const folder = join(root, "recordings");
  for (const suite of listFolder(folder).filter((name) => !name.startsWith("."))) {
    const error = catchHarnessError(() => readSuiteRecording(folder, suite));
    if (error instanceof ConflictError && !replayOrLive && !force) throw error;
    if (!(error instanceof ConflictError || error instanceof MismatchError)) continue;
    const file = `${suite}/${SUITE_RECORDING_FILE}`;
    const sides = (await sidesOf(root, [file], decodeSuiteRecording)).get(file) ?? [];
    const recordings = sides.flatMap(({ recording }) => (recording ? decodeSuiteRecording(recording) : []));
    if (recordings.length === 0) writeStored(root, `recordings/${file}`, undefined);
    else writeSuiteFile(folder, suite, recordings.reduce(joined) as JsonObject);
  }
}

function joined(first: SuiteRecording, second: SuiteRecording): SuiteRecording {
  return {
    file: first.file,
    variables: [...new Set([...first.variables, ...second.variables])].sort(),
    addresses: { ...second.addresses, ...first.addresses },
    http_calls: withOthers(first.http_calls, second.http_calls),
  };
}
