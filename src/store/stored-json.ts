import type * as v from "valibot";
import { FORMAT_VERSION } from "../core/baseline.js";
import { HarnessError, isHarnessError } from "../platform/errors.js";
import { isObject, type Json, type JsonObject, MAX_DEPTH, nestsDeeperThan, whyNotJson } from "../platform/json.js";
import { parseJson } from "../platform/long-numbers.js";
import { validate } from "../platform/schema.js";
import { lineAt } from "../platform/text.js";
import { READABLE_VERSIONS } from "./old-formats.js";

/** A file adds a few levels of its own around each stored value. */
const MAX_FILE_DEPTH = MAX_DEPTH + 20;

/** A later release wrote the file, so nothing may replace it. */
export class NewerFormatError extends HarnessError {}

export class DamagedFileError extends HarnessError {
  /** The file and the cause, without the advice. */
  readonly damage: string;

  constructor(damage: string, advice: string) {
    super(`${damage} ${advice}`);
    this.damage = damage;
  }
}

export const MEND_COMMAND = "agentprdiff record --replay-or-live";

/** The file holds git's conflict markers. */
export class ConflictError extends DamagedFileError {}

/** The recording can be read, but is not the one that was made with its baseline. */
export class MismatchError extends DamagedFileError {}

/** A shared file that the baseline uses is missing, or is not what its name stands for. */
export class SharedFileError extends DamagedFileError {}

/**
 * Reads one of our JSON files through `decode`, which throws a HarnessError with the bare cause.
 * Whatever is wrong becomes one message: the file, the cause, and `advice`. `isMendable` says that `record` can
 * resolve a conflict in it.
 */
export function parseStored<Value>(
  text: string,
  file: { label: string; advice: string; isMendable?: boolean },
  decode: (json: JsonObject) => Value,
): Value {
  const refuse = (cause: string): HarnessError => new DamagedFileError(`${file.label}: ${cause}.`, file.advice);
  if (nestsDeeperThan(text, MAX_FILE_DEPTH)) throw refuse(`it nests past the limit of ${MAX_DEPTH} levels`);
  let json: Json;
  try {
    json = parseJson(text) as Json;
  } catch (error) {
    const conflict = /^(<{7,}|>{7,})( |\r?$)/m.exec(text);
    if (conflict) {
      throw new ConflictError(
        `${file.label}: line ${lineAt(text, conflict.index)} has a merge conflict marker.`,
        file.isMendable
          ? `Resolve the conflicts in your own files, and then run: ${MEND_COMMAND}`
          : `Resolve the conflict by taking one side. ${file.advice}`,
      );
    }
    if (text.trim() === "") throw refuse("it is empty");
    throw refuse(whyNotJson(text, error));
  }
  if (!isObject(json)) throw refuse("it holds no JSON object");
  const version = json.format_version;
  if (typeof version === "number" && version > FORMAT_VERSION) {
    const cause = `it has format version ${version}, and this agentprdiff reads up to ${FORMAT_VERSION}`;
    throw new NewerFormatError(`${file.label}: ${cause}. Upgrade agentprdiff to the version that wrote the file.`);
  }
  if (!READABLE_VERSIONS.includes(version)) throw refuse("its format_version is not one that agentprdiff ever wrote");
  try {
    return decode(json);
  } catch (error) {
    if (error instanceof SharedFileError) {
      const advice = `Commit it if you have it, or else run: ${MEND_COMMAND}`;
      throw new SharedFileError(`${file.label}: ${error.damage}.`, advice);
    }
    throw isHarnessError(error) ? refuse(error.message) : error;
  }
}

/** Checks a stored file's fields inside a `decode`. No message shows a value, since the file may be unmasked. */
export function validateStored<Value>(schema: v.GenericSchema<unknown, Value>, json: JsonObject): Value {
  return validate(schema, json, { hideValues: true });
}
