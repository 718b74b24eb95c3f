import type { Mask, Masking } from "../../core/mask.js";
import { userFrames } from "../../platform/stack.js";
import { maskPatterns } from "../../redact/masks.js";

/** This much is held unmasked until the masks are known, since cutting before masking could leave half a secret. */
const HELD_LENGTH = 1024 * 1024;
const KEPT_LENGTH = 32 * 1024;

/** Collects what an agent printed. A long log keeps only its end, which matters most. */
export class TrialLog {
  #chunks: string[] = [];
  #length = 0;

  add(text: string): void {
    this.#chunks.push(text);
    this.#length += text.length;
    if (this.#length <= 2 * HELD_LENGTH) return;
    this.#chunks = [this.#chunks.join("").slice(-HELD_LENGTH)];
    this.#length = HELD_LENGTH;
  }

  /** Adds where in the user's code an error came from. */
  addStack(error: unknown): void {
    const frames = userFrames(error).slice(0, 5);
    const lines = frames.map(({ place, name }) => `at ${name ? `${name} (${place})` : place}`);
    if (lines.length > 0) this.add(`thrown ${lines.join("\n       ")}\n`);
  }

  masked(masking: Masking, masks: readonly Mask[]): string {
    if (this.#length === 0) return "";
    const text = masking.text(maskPatterns(this.#chunks.join("").toWellFormed(), masks));
    return text.length <= KEPT_LENGTH ? text : `[earlier output left out]\n${text.slice(-KEPT_LENGTH).toWellFormed()}`;
  }
}
