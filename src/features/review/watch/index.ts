import { SELF } from "../../../cli/self.js";
import { acceptCase } from "../../../engine/accept/accept-traces.js";
import type { Candidate } from "../../../engine/accept/candidates.js";
import { isHarnessError } from "../../../platform/errors.js";
import { ENDING_SIGNALS } from "../../../platform/limits.js";
import { plural } from "../../../platform/text.js";
import { escapeTerminal } from "../../../report/escape/terminal.js";
import { clip, pack } from "../../../report/terminal/layout.js";
import { paint, terminalStyle } from "../../../report/terminal/style.js";
import { askAboutGroups } from "../ask.js";
import { listenForKeys } from "./keys.js";
import { Watcher, type WatchRequest } from "./watcher.js";

const [CTRL_C, CTRL_D] = ["\u0003", "\u0004"];
const CLEAR_SCREEN = "\u001b[H\u001b[2J";

/** Runs the screen and the keys of `review --watch`, and returns the exit code. */
export async function watchReview(what: Pick<WatchRequest, "root" | "files" | "paths">): Promise<number> {
  const watcher: Watcher = new Watcher({
    ...what,
    command: reviewCommand,
    onStart: announce,
    onIdle: ([selfWritten]) => {
      if (selfWritten) say(`${selfWritten} changes in every run, so only a change between runs starts one.`);
      showKeys(watcher);
    },
  });
  const ending = new AbortController();
  const interrupt = (): void => ending.abort(130);
  let isAccepting = false;

  const accept = async (isStepwise: boolean): Promise<void> => {
    if (watcher.isRunning) return;
    if (!watcher.hasCandidates) return say("Nothing to accept.");
    isAccepting = true;
    if (isStepwise) releaseKeys();
    try {
      await watcher.accepting((candidates) => acceptAll(watcher, isStepwise ? askAboutGroups(candidates) : candidates));
    } catch (error) {
      if (!isHarnessError(error)) throw error;
      say(`error: ${error.message}`);
    }
    if (isStepwise) releaseKeys = listenForKeys(onKey);
    isAccepting = false;
    showKeys(watcher);
  };
  const onKey = (key: string): void => {
    if (key === CTRL_C) interrupt();
    else if (key === "q" || key === CTRL_D) ending.abort(0);
    else if (isAccepting) return;
    else if (key === "r" || key === "\r") watcher.rerun();
    else if (key === "a" || key === "i") void accept(key === "i");
    else if (key === "f" && (watcher.hasFailures || watcher.failedOnly)) watcher.toggleFailedOnly();
    else if (key === "f" && !watcher.isRunning) say("No case failed.");
  };

  let releaseKeys = listenForKeys(onKey);
  for (const signal of ENDING_SIGNALS) process.on(signal, interrupt);
  try {
    await watcher.watch(ending.signal);
  } finally {
    releaseKeys();
  }
  return ending.signal.reason as number;
}

/** Repeats this process's command line with `--watched`, which makes it run only once. */
function reviewCommand(folder: string): string[] {
  const words = process.argv.slice(2);
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  return [...SELF, ...words.toSpliced(end, 0, "--watched", folder)];
}

async function acceptAll(watcher: Watcher, chosen: Iterable<Candidate> | AsyncIterable<Candidate>): Promise<string[]> {
  const accepted: string[] = [];
  for await (const candidate of chosen) {
    if (watcher.isOutdated()) {
      say("A file has changed since this run, so nothing more was accepted.");
      break;
    }
    const acceptance = acceptCase(watcher.root, candidate, undefined);
    if (acceptance.result === "refused") say(`error: ${acceptance.name} was not accepted: ${acceptance.why}`);
    else {
      accepted.push(acceptance.name);
      say(`${acceptance.result.padEnd(9)}  ${acceptance.name}`);
    }
  }
  return accepted;
}

function say(text: string): void {
  process.stderr.write(`${escapeTerminal(text)}\n`);
}

function announce([first, ...others]: string[], only: number | undefined): void {
  const style = terminalStyle(process.stderr);
  const cases = only === undefined ? "Running" : `Running ${plural(only, "failed case")}`;
  const cause = first === undefined ? "" : `: ${first}${others.length > 0 ? ` and ${others.length} more` : ""} changed`;
  const canClear = process.stdout.isTTY && process.stderr.isTTY && process.env.TERM !== "dumb";
  process.stderr.write(`${canClear ? CLEAR_SCREEN : "\n"}${paint(style, clip(cases + cause, style.width), "dim")}\n`);
}

function showKeys(watcher: Watcher): void {
  const style = terminalStyle(process.stderr);
  const keys = [
    "r rerun",
    ...(watcher.failedOnly ? ["f all cases"] : watcher.hasFailures ? ["f failed only"] : []),
    ...(watcher.hasCandidates ? ["a accept all", "i accept one by one"] : []),
    "q quit",
  ].map((text) => paint(style, text.charAt(0), "bold") + paint(style, text.slice(1), "dim"));
  const rows = pack([paint(style, "Watching for changes", "cyan"), ...keys], style.width);
  process.stderr.write(`\n${rows.join("\n")}\n`);
}
