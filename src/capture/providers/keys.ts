/** What replay puts where a key is due. Long enough for the scrubber, so that it is `<secret>` in a prompt as the key was. */
export const PLACEHOLDER_KEY = "agentprdiff-replay-placeholder";
