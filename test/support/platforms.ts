import { describe, test } from "vitest";

export const IS_POSIX = process.platform !== "win32";
if (!IS_POSIX) console.warn("Skipped the tests in this file that need a POSIX shell, file names, modes or links");

export const posixTest = test.runIf(IS_POSIX);
export const describePosix = describe.runIf(IS_POSIX);
