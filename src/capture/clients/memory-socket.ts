import { Socket } from "node:net";
import { setImmediate } from "node:timers";

type Done = (error?: Error | null) => void;

/** One end of a connection that exists only in memory. It is a `Socket`, since clients call its other methods. */
class MemorySocket extends Socket {
  peer: MemorySocket | undefined;
  isDelayed = false;
  #hasEnded = false;

  override _read(): void {}

  override _write(chunk: Buffer | string, encoding: BufferEncoding, done: Done): void {
    this._writev([{ chunk, encoding }], done);
  }

  override _writev(chunks: { chunk: Buffer | string; encoding: BufferEncoding }[], done: Done): void {
    const { peer } = this;
    if (peer && !peer.destroyed) {
      // Traffic either way restarts the timer of `setTimeout`.
      for (const end of [this, peer]) (end as { _unrefTimer?(): void })._unrefTimer?.();
      // The bytes are copied, since a writer may use its buffer again.
      const parts = chunks.map(({ chunk, encoding }) =>
        typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk,
      );
      this.#deliver(Buffer.concat(parts));
    }
    done();
  }

  override _final(done: Done): void {
    this.#endPeer();
    done();
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#endPeer();
    super._destroy(error, done);
  }

  #deliver(bytes: Buffer | null): void {
    if (this.isDelayed) setImmediate(() => this.peer?.push(bytes));
    else this.peer?.push(bytes);
  }

  #endPeer(): void {
    if (!this.#hasEnded) this.#deliver(null);
    this.#hasEnded = true;
  }
}

/** HTTP/2 needs `isDelayed`: Node aborts the process if a session gets an answer in the midst of its own write. */
export function socketPair({ isDelayed = false } = {}): [Socket, Socket] {
  const [near, far] = [new MemorySocket(), new MemorySocket()];
  Object.assign(near, { peer: far, isDelayed });
  Object.assign(far, { peer: near, isDelayed });
  return [near, far];
}
