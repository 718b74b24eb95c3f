#!/usr/bin/env node
import { requireCompiled } from "./cli/code-cache.js";

requireCompiled(require.resolve(BUILD_HOT_CHUNK), require);
void (require("./main.cjs") as typeof import("./cli/main.js")).main(process.argv.slice(2));
