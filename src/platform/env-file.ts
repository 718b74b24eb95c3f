import { createRequire } from "node:module";
import type * as Dotenv from "dotenv";
import { readUserText } from "./files.js";
import { statOf } from "./stat.js";

/** Returns the variables that a `.env` file sets, and none if there is no such file. */
export function readEnvFile(path: string): Record<string, string> {
  // Python projects often keep their virtual environment in a folder of this name.
  if (statOf(path)?.isDirectory() !== false) return {};
  const { parse } = createRequire(import.meta.url)("dotenv") as typeof Dotenv;
  return parse(readUserText(path) ?? "");
}
