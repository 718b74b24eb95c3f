import { createRequire } from "node:module";
import type * as Clipanion from "clipanion";

// `require` skips the export scan and loader hooks that importing a CommonJS package would pay for.
const clipanion = createRequire(import.meta.url)("clipanion") as typeof Clipanion;

export const Cli: typeof Clipanion.Cli = clipanion.Cli;
export const Command: typeof Clipanion.Command = clipanion.Command;
export const Option: typeof Clipanion.Option = clipanion.Option;
