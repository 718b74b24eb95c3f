// A request is held in memory until it is known whether it may be sent, so its size has a limit.
import type { Readable } from "node:stream";
import { HarnessError } from "../../platform/errors.js";
import { currentTrial } from "../current-trial.js";

const MAX_REQUEST_MIB = 128;

/** Gathers the chunks of a request's body. Make it in the code that sends the request. */
export class RequestBody {
  readonly #trial = currentTrial();
  #chunks: Uint8Array[] = [];
  #size = 0;

  /** Past the limit it throws, and ends the trial, since the agent may catch the error. */
  add(chunk: Uint8Array): void {
    this.#size += chunk.length;
    if (this.#size <= MAX_REQUEST_MIB * 2 ** 20) return void this.#chunks.push(chunk);
    this.#chunks = [];
    const error = new HarnessError(
      `a request's body is over the limit of ${MAX_REQUEST_MIB} MiB, so it was not sent. Have the case send less.`,
    );
    this.#trial?.crash(error);
    throw error;
  }

  bytes(): Buffer {
    return Buffer.concat(this.#chunks);
  }
}

/** Resolves to the whole body of a request, which is empty text if there is none. */
export function readRequestBody(source: Readable): Promise<string | Uint8Array> {
  return new Promise((resolve, reject) => {
    const body = new RequestBody();
    const add = (chunk: Buffer): void => {
      try {
        body.add(chunk);
      } catch (error) {
        source.off("data", add).pause();
        reject(error);
      }
    };
    source.on("data", add).on("error", reject);
    source.on("end", () => {
      const bytes = body.bytes();
      resolve(bytes.length > 0 ? bytes : "");
    });
  });
}
