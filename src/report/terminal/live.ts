export const FRAME_MS = 100;
/** CI services end a job that has been silent for too long. */
export const HEARTBEAT_MS = 30_000;
export const ERASE_BELOW = "\u001b[J";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

export const spinnerAt = (frame: number): string => SPINNER.charAt(frame % SPINNER.length);

/** Whether someone is watching a screen that can be drawn on again. */
export function isLiveTerminal(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): boolean {
  return stream.isTTY && ["", "0", "false"].includes(env.CI ?? "") && env.TERM !== "dumb";
}

/** The cursor is left above the rows, so that other output is printed there and is never erased. */
export function frameOf(rows: readonly string[]): string {
  return rows.length === 0 ? ERASE_BELOW : `${ERASE_BELOW}\n${rows.join("\n")}\r\u001b[${rows.length}A`;
}
