#!/usr/bin/env node
import Module from "node:module";

// From version 22.8, Node can cache compiled code in the temporary folder. It covers only what is loaded afterwards.
(Module as { enableCompileCache?(): unknown }).enableCompileCache?.();

/** The build of cli/main.ts, beside this file. */
const CLI: string = "./cli.js";
void import(CLI).then(({ main }: typeof import("./cli/main.js")) => main(process.argv.slice(2)));
