const FRAME_MS = 100;
/** CI services end a job that has been silent for too long. */
export const HEARTBEAT_MS = 30_000;
const ERASE_BELOW = "\u001b[J";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

/** Shows progress. `tick` is to be called every `intervalMs`, and `end` once there is no more. */
export interface Display {
  intervalMs: number;
  tick(): void;
  end(): void;
}

/** What one frame may use. No row may wrap, and all must fit on the screen, or the cursor loses its place. */
export type Frame = { spinner: string; width: number; height: number };

/** Whether someone is watching a screen that can be drawn on again. */
export function isLiveTerminal(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): boolean {
  return stream.isTTY && ["", "0", "false"].includes(env.CI ?? "") && env.TERM !== "dumb";
}

/** Redraws some rows in place, and erases them at the end. */
export function liveDisplay(stream: NodeJS.WriteStream, rowsOf: (frame: Frame) => string[]): Display {
  // During a run, `stream.write` is diverted to the log of whichever trial is current.
  const write = stream.write.bind(stream);
  let frames = 0;
  return {
    intervalMs: FRAME_MS,
    tick() {
      const spinner = SPINNER.charAt(frames++ % SPINNER.length);
      const rows = rowsOf({ spinner, width: Math.max(12, (stream.columns || 80) - 1), height: stream.rows || 24 });
      // The cursor is left above the rows, so that other output is printed there and is never erased.
      write(rows.length === 0 ? ERASE_BELOW : `${ERASE_BELOW}\n${rows.join("\n")}\r\u001b[${rows.length}A`);
    },
    end() {
      if (frames > 0) write(ERASE_BELOW);
      frames = 0;
    },
  };
}
