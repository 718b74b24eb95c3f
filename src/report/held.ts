import { type CaseRun, heldTrial } from "../core/run.js";
import { type Notice, optionalNotice } from "./notices.js";

const WAYS_ON = [
  "If it only reads, list it in the suite's `reads`.",
  "To answer it without sending it, add it to `network: { stubs }`.",
  "To send it, run again with --allow-writes.",
].join("\n");

/** What a user can do about a write that was held back. */
export function waysOn(run: CaseRun): Notice[] {
  return optionalNotice("plain", "Ways on", heldTrial(run) && WAYS_ON);
}
