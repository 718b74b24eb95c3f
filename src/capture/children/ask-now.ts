// Node can't wait for a socket without its event loop, so the preload runs this built file as a synchronous child.
import { readFileSync } from "node:fs";
import { askProxy } from "./ask.js";

const { proxy, question } = JSON.parse(readFileSync(0, "utf8"));
void askProxy(proxy, question).then((answer) => process.stdout.write(JSON.stringify(answer)));
