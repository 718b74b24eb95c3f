// A frame holds its length, its headers' length, a CRC32 of those, the headers, the payload, and a CRC32 of it all.
import { crc32 } from "node:zlib";

export type Frame = { headers: Record<string, string>; payload: string };

const PRELUDE = 12;
const CHECKSUM = 4;
const STRING_TYPE = 7;

/** These are the sizes of header values in bytes, by type. Bytes (6) and strings (7) state their own. */
const FIXED_SIZES = [0, 0, 1, 2, 4, 8, undefined, undefined, 8, 16];

/** Reads frames up to the first that is truncated or damaged. */
export function readFrames(bytes: Uint8Array): Frame[] {
  const frames: Frame[] = [];
  let rest = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  while (rest.length >= PRELUDE + CHECKSUM) {
    const end = rest.readUInt32BE(0) - CHECKSUM;
    const headersEnd = PRELUDE + rest.readUInt32BE(4);
    if (headersEnd > end || end + CHECKSUM > rest.length) break;
    if (crc32(rest.subarray(0, end)) !== rest.readUInt32BE(end)) break;
    const headers = readHeaders(rest.subarray(PRELUDE, headersEnd));
    frames.push({ headers, payload: rest.toString("utf8", headersEnd, end) });
    rest = rest.subarray(end + CHECKSUM);
  }
  return frames;
}

/** Only strings are kept: the headers that name an event are all strings. */
function readHeaders(bytes: Buffer): Record<string, string> {
  const headers: [string, string][] = [];
  for (let at = 0; at < bytes.length; ) {
    const typeAt = at + 1 + bytes.readUInt8(at);
    const type = bytes[typeAt] ?? -1;
    const fixedSize = FIXED_SIZES[type];
    if (fixedSize === undefined && typeAt + 3 > bytes.length) break;
    const end = fixedSize === undefined ? typeAt + 3 + bytes.readUInt16BE(typeAt + 1) : typeAt + 1 + fixedSize;
    if (type === STRING_TYPE)
      headers.push([bytes.toString("utf8", at + 1, typeAt), bytes.toString("utf8", typeAt + 3, end)]);
    at = end;
  }
  return Object.fromEntries(headers);
}

export function writeFrame({ headers, payload }: Frame): Buffer {
  const head = Buffer.concat(Object.entries(headers).flatMap(([name, value]) => writeHeader(name, value)));
  const frame = Buffer.concat([Buffer.alloc(PRELUDE), head, Buffer.from(payload), Buffer.alloc(CHECKSUM)]);
  frame.writeUInt32BE(frame.length, 0);
  frame.writeUInt32BE(head.length, 4);
  frame.writeUInt32BE(crc32(frame.subarray(0, PRELUDE - CHECKSUM)), PRELUDE - CHECKSUM);
  frame.writeUInt32BE(crc32(frame.subarray(0, -CHECKSUM)), frame.length - CHECKSUM);
  return frame;
}

function writeHeader(name: string, value: string): Buffer[] {
  const text = Buffer.from(value).subarray(0, 0xffff);
  return [Buffer.of(name.length), Buffer.from(name), Buffer.of(STRING_TYPE, text.length >> 8, text.length), text];
}
