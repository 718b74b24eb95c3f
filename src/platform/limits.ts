/** The signals that ask a process to end. */
export const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** The largest file or git object that we read. Node can't hold a string much over twice this. */
export const MAX_FILE_MIB = 256;

/** `setTimeout` fires at once for anything longer. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
