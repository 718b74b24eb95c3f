// A trace holds a file as its digest. Whether the file held a hidden value is known only once the trace is masked.
import { processWide } from "./process-wide.js";

/** Each piece of work that is under way has a map from digests to their bytes. */
const keepers = processWide("described bytes", () => new Set<Map<string, Buffer>>());

/** Until `work` ends, the bytes behind each new digest can be looked up. */
export async function keepingDescribedBytes<Result>(work: () => Promise<Result>): Promise<Result> {
  const kept = new Map<string, Buffer>();
  keepers.add(kept);
  try {
    return await work();
  } finally {
    keepers.delete(kept);
  }
}

export function noteDescribedBytes(digest: string, bytes: Buffer): void {
  if (keepers.size === 0) return;
  // The owner may reuse its buffer.
  const copy = bytesBehind(digest) ?? Buffer.from(bytes);
  for (const kept of keepers) kept.set(digest, copy);
}

export function hasDescribedBytes(): boolean {
  for (const kept of keepers) if (kept.size > 0) return true;
  return false;
}

export function bytesBehind(digest: string): Buffer | undefined {
  for (const kept of keepers) if (kept.has(digest)) return kept.get(digest);
  return undefined;
}
