/** This process was started with this script. */
export const BIN = process.argv[1] as string;

/** These words start the command line again, which is the only sure way to get fresh code. */
export const SELF: readonly string[] = [process.execPath, ...process.execArgv, BIN];
