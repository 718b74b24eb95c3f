/** These signals ask a process to end. */
export const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** No larger file or git object is read, since Node can't hold a string of much over twice this size. */
export const MAX_FILE_MIB = 256;

/** `setTimeout` fires at once for anything longer. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
