import { closeSync, writeSync } from "node:fs";
import type { Host } from "../engine/context.js";
import { watchForBlocking } from "../engine/watchdog.js";
import { ENDING_SIGNALS } from "../platform/limits.js";
import { escapeTerminal } from "../report/escape/terminal.js";

export type Supervisor = Required<Pick<Host, "signal" | "whenBlocked">>;

/**
 * Takes charge of the process for a command. The first Ctrl-C aborts the returned signal, and the second exits at once.
 * Synchronous code that overruns its time ends the process, and `exitCode` may change the code.
 */
export function superviseProcess(exitCode: (code: number) => number = (code) => code): Supervisor {
  let save: ((label: string) => number) | undefined;
  const exit = process.exit.bind(process);
  const interruption = new AbortController();
  const onSignal = (): void => (interruption.signal.aborted ? exit(130) : interruption.abort());
  const listen = (): void => {
    for (const name of ENDING_SIGNALS) process.on(name, onSignal);
  };
  listen();
  watchForBlocking({
    // A handler can't run on a busy thread. With no handler, Ctrl-C still ends the process.
    onBusy: (busy) => {
      if (busy) for (const name of ENDING_SIGNALS) process.off(name, onSignal);
      else listen();
    },
    onOverdue: ({ label, limitMs }) => {
      const code = save?.(label) ?? 2;
      const cause = `timed out after ${limitMs} ms in synchronous code, which only ending the run can stop`;
      writeSync(
        2,
        `\nerror: ${escapeTerminal(label)} ${cause}. The trials that finished are saved: see 'agentprdiff report'.\n`,
      );
      // Node would add a line about the debugger, through which the watchdog reached this thread.
      closeSync(2);
      exit(exitCode(code));
    },
  });
  const whenBlocked: Supervisor["whenBlocked"] = (saveRun) => {
    save = saveRun;
    return () => (save = undefined);
  };
  return { signal: interruption.signal, whenBlocked };
}
