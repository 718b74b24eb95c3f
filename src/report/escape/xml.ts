import { escapeTerminal } from "./terminal.js";

/** Any text as the content of an XML or HTML element. Characters that XML 1.0 can't hold are spelled out. */
export function xmlText(text: string): string {
  return escapeTerminal(text.toWellFormed())
    .replace(/[\ufffe\uffff]/g, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`)
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;");
}

/** Any text as the value of an attribute in double quotes. */
export function xmlAttribute(text: string): string {
  return xmlText(text).replaceAll('"', "&quot;").replaceAll("\n", "&#10;").replaceAll("\t", "&#9;");
}
