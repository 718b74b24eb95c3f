import { fullName } from "../../../core/baseline.js";
import type { RunObserver } from "../../../core/run.js";
import { formatDuration, plural } from "../../../platform/text.js";
import { escapeTerminal } from "../../../report/escape/terminal.js";
import { clip } from "../../../report/terminal/layout.js";
import { type Display, type Frame, HEARTBEAT_MS, isLiveTerminal, liveDisplay } from "../../../report/terminal/live.js";

interface Row {
  label: string;
  status: string;
  started: number;
}

interface ProbeProgress extends Omit<RunObserver, "planned" | "caseEnded"> {
  turn(name: string, trial: number, turns: number): void;
  advising(name: string): void;
}

/** Shows each run's turn and time. A terminal redraws them in place, and anywhere else each turn gets a line. */
export function probeProgress(stream: NodeJS.WriteStream, env = process.env): ProbeProgress {
  // During a run, `stream.write` is diverted to the log of whichever trial is current.
  const write = stream.write.bind(stream) as (text: string) => void;
  const isLive = isLiveTerminal(stream, env);
  const rows = new Map<string, Row>();
  let timer: NodeJS.Timeout | undefined;

  const state = ({ status, started }: Row): string => `${status}, ${formatDuration(Date.now() - started)}`;
  const log = (row: Row): void => write(`${escapeTerminal(row.label, { oneLine: true })}: ${state(row)}\n`);
  const liveRows = ({ spinner, width, height }: Frame): string[] =>
    [...rows.values()].slice(0, Math.max(1, height - 2)).map((row) => {
      const label = clip(row.label, Math.max(8, width - state(row).length - 4));
      return clip(`${spinner} ${label}  ${state(row)}`, width);
    });
  const display: Display = isLive
    ? liveDisplay(stream, liveRows)
    : { intervalMs: HEARTBEAT_MS, tick: () => rows.forEach(log), end() {} };
  const add = (key: string, label: string, status: string): void => {
    rows.set(key, { label, status, started: Date.now() });
    timer ??= setInterval(display.tick, display.intervalMs).unref();
  };
  const update = (key: string, status: string): void => {
    const row = rows.get(key);
    if (!row || row.status === status) return;
    row.status = status;
    if (!isLive) log(row);
  };
  return {
    trialStarted(run, index) {
      const name = fullName(run).replace(/^probe-/, "");
      add(
        `${fullName(run)} ${index}`,
        index > 0 || run.rules.repeats > 1 ? `${name} run ${index + 1}` : name,
        "starting",
      );
    },
    turn: (name, trial, turns) => update(`${name} ${trial}`, `turn ${turns}`),
    trialEnded(run, { index, trace }) {
      update(`${fullName(run)} ${index}`, `ended after ${plural(trace.llm_calls.length, "turn")}`);
      rows.delete(`${fullName(run)} ${index}`);
    },
    advising: (name) => add("advice", name, "asking the judge for advice"),
    ended() {
      display.end();
      clearInterval(timer);
      timer = undefined;
      rows.clear();
    },
  };
}
