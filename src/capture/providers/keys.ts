import { ENDPOINTS } from "./table.js";

/** Replay puts this in place of a key. It is long enough to be scrubbed, so a prompt shows `<secret>` for it as for a key. */
export const PLACEHOLDER_KEY = "agentprdiff-replay-placeholder";

/** These get a placeholder in both replay modes. */
export const VENDOR_KEYS: string[] = ENDPOINTS.flatMap(({ keys }) => keys?.vendor ?? []);
/** These get a placeholder only under `replay`. The Bedrock token would beat real AWS credentials in a live call. */
export const OTHER_KEYS: string[] = ENDPOINTS.flatMap(({ keys }) => keys?.other ?? []);
/** SDKs warn or refuse when they find both of two keys, so these are replaced only where they are set. */
export const ALTERNATIVE_KEYS: string[] = ENDPOINTS.flatMap(({ keys }) => keys?.alternative ?? []);
