import { expect } from "vitest";
import { ADDED_LINE, REBOOKED } from "./pull-request.js";

/** What a reviewer of the prompt-edit pull request needs from the terminal and the comment. */
export function expectReviewable({ terminal, markdown }) {
  const top = markdown.split("\n").slice(0, 25).join("\n");
  for (const part of [...REBOOKED, '"economy" → "business"']) {
    expect(top).toContain(part);
    expect(terminal).toContain(part);
  }
  for (const text of [terminal, markdown]) expect(text.split(ADDED_LINE)).toHaveLength(2);
  expect(markdown.split("\n").length).toBeLessThan(80);
  expect(terminal.split("\n").length).toBeLessThan(60);
}
