import { escapeTerminal } from "./terminal.js";

function escapeData(text: string): string {
  return escapeTerminal(text).replaceAll("%", "%25").replaceAll("\n", "%0A");
}

/** One line that GitHub's runner reads as one command, whatever the texts hold. */
export function workflowCommand(
  name: string,
  properties: Record<string, string | number | undefined>,
  message: string,
): string {
  const pairs = Object.entries(properties).flatMap(([key, value]) =>
    value === undefined ? [] : `${key}=${escapeData(String(value)).replaceAll(":", "%3A").replaceAll(",", "%2C")}`,
  );
  return `::${name} ${pairs.join(",")}::${escapeData(message)}\n`;
}
