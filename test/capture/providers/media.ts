import { createHash } from "node:crypto";

const bytes = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0xff, 0xfe]);

/** Some bytes as a request carries them, and as a trace stores them. */
export const PIXELS = bytes.toString("base64");
export const STORED_PIXELS = { sha256: createHash("sha256").update(bytes).digest("hex"), bytes: 6 };
