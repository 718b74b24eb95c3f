#!/usr/bin/env node
import Module from "node:module";

// From version 22.8, Node can cache compiled code in the temporary folder. It covers only what is loaded afterwards.
(Module as { enableCompileCache?(): unknown }).enableCompileCache?.();

void (require("./cli.cjs") as typeof import("./cli.js")).main(process.argv.slice(2));
