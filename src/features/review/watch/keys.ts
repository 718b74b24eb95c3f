/** Listens for single keys from a terminal or a pipe. The returned function restores the terminal. */
export function listenForKeys(onKey: (key: string) => void): () => void {
  const { stdin } = process;
  const onData = (chunk: Buffer | string): void => {
    // An arrow key is an escape sequence, which ends in a letter.
    const text = chunk.toString();
    if (!text.startsWith("\u001b")) for (const key of text.toLowerCase()) onKey(key);
  };
  const ignore = (): void => {};
  if (stdin.isTTY) stdin.setRawMode(true);
  stdin.on("data", onData).on("error", ignore).resume();
  return () => {
    if (stdin.isTTY) stdin.setRawMode(false);
    stdin.off("data", onData).off("error", ignore).pause();
  };
}
