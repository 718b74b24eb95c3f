import { fullName } from "../core/baseline.js";
import type { CaseRun, Outcome, RunObserver } from "../core/run.js";
import { formatDuration } from "../platform/text.js";
import { escapeTerminal } from "./escape/terminal.js";
import { clip } from "./terminal/layout.js";
import { type Display, type Frame, HEARTBEAT_MS, isLiveTerminal, liveDisplay } from "./terminal/live.js";
import { paint, paintSpan, type TerminalStyle, terminalStyle } from "./terminal/style.js";
import { countSpans, countsAsPassed } from "./wording.js";

const FLUSH_MS = 500;
const MAX_RUNNING_ROWS = 8;
/** In a run of more cases than this, only a case that went wrong gets a line, and the last. */
const MAX_LISTED = 40;

interface Progress {
  total: number;
  started: number;
  outcomes: Outcome[];
  /** When each running trial began, by case and index. */
  running: Map<CaseRun, Map<number, number>>;
}

type CaseDisplay = Display & { caseEnded?(name: string, outcome: Outcome): void };

/** On a terminal, progress is redrawn in place and then erased. Elsewhere, and in CI, cases get a line as they end. */
export function createProgress(stream: NodeJS.WriteStream, env = process.env): RunObserver {
  // During a run, `stream.write` is diverted to the log of whichever trial is current.
  const write = stream.write.bind(stream) as (text: string) => void;
  const progress: Progress = { total: 0, started: Date.now(), outcomes: [], running: new Map() };
  const display: CaseDisplay = isLiveTerminal(stream, env)
    ? liveDisplay(stream, (frame) => liveRows(progress, frame, terminalStyle(stream, env)))
    : plainDisplay(progress, write);
  let timer: NodeJS.Timeout | undefined;
  return {
    planned(cases) {
      progress.total += cases.length;
      timer ??= setInterval(display.tick, display.intervalMs).unref();
    },
    trialStarted(run, index) {
      progress.running.set(run, (progress.running.get(run) ?? new Map()).set(index, Date.now()));
    },
    trialEnded(run, trial) {
      progress.running.get(run)?.delete(trial.index);
      if (progress.running.get(run)?.size === 0) progress.running.delete(run);
    },
    caseEnded({ run, outcome }) {
      progress.running.delete(run);
      progress.outcomes.push(outcome);
      display.caseEnded?.(fullName(run), outcome);
    },
    ended() {
      clearInterval(timer);
      display.end();
    },
  };
}

function plainDisplay(progress: Progress, write: (text: string) => void): CaseDisplay {
  let pending = "";
  let lastWrite = Date.now();
  const flush = (): void => {
    if (pending === "") return;
    write(pending);
    [pending, lastWrite] = ["", Date.now()];
  };
  const add = (text: string): void => {
    pending += `[${progress.outcomes.length}/${progress.total}] ${escapeTerminal(text, { oneLine: true })}\n`;
  };
  return {
    intervalMs: FLUSH_MS,
    caseEnded(name, outcome) {
      const { total, outcomes } = progress;
      if (total <= MAX_LISTED || !countsAsPassed(outcome) || outcomes.length === total) add(`${outcome} ${name}`);
    },
    tick() {
      if (pending === "" && progress.running.size > 0 && Date.now() - lastWrite >= HEARTBEAT_MS) {
        const names = [...progress.running.keys()].slice(0, MAX_RUNNING_ROWS).map(fullName);
        add(`still running after ${formatDuration(Date.now() - progress.started)}: ${names.join(", ")}`);
      }
      flush();
    },
    end: flush,
  };
}

function liveRows(progress: Progress, { spinner, width, height }: Frame, style: TerminalStyle): string[] {
  const now = Date.now();
  const room = Math.max(0, Math.min(MAX_RUNNING_ROWS, height - 4));
  const running = [...progress.running].slice(0, room).map(([run, trials]) => {
    const index = Math.max(...trials.keys());
    const detail = `${index > 0 ? `trial ${index + 1}, ` : ""}${formatDuration(now - Math.min(...trials.values()))}`;
    if (width < detail.length + 12) return clip(`${spinner} ${fullName(run)}`, width);
    return `${paint(style, spinner, "cyan")} ${clip(fullName(run), width - detail.length - 4)}  ${paint(style, detail, "dim")}`;
  });
  const others = progress.running.size - running.length;
  const counts = countSpans(progress.outcomes);
  const status = (color: boolean): string =>
    [
      paint({ color }, `${progress.outcomes.length}/${progress.total} done`, "bold"),
      ...counts.map((span) => paintSpan({ color }, span)),
      ...(others > 0 ? [`${others} more running`] : []),
      formatDuration(now - progress.started),
    ].join(" · ");
  return [...running, status(false).length <= width ? status(style.color) : clip(status(false), width)];
}
