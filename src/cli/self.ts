/** The script that this process was started with. */
export const BIN = process.argv[1] as string;

/** Starts this command line anew, which is the only sure way to get fresh code. */
export const SELF: readonly string[] = [process.execPath, ...process.execArgv, BIN];
