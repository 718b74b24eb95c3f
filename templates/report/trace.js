import { fold, h, page, percent, section } from "./dom.js";
import { patchView, textChangeView } from "./lines.js";

const ROW_TONES = { same: "plain", changed: "warn", moved: "fault", added: "good", removed: "bad" };

/** Unchanged steps stay in view this near a change, and in stretches up to twice as long. */
const CONTEXT = 3;

/** Rows past this many start closed, so that a trace of thousands of changes opens at once. */
const MOST_OPEN = 40;

/** A preview of up to this many characters can be read whole in its closed row. */
const SHORT_PREVIEW = 40;

/** A longer patch, such as a lock file's, starts closed. */
const LONG_PATCH = 20_000;

/** A timeline of more calls has no room for gaps between them. */
const MOST_SPACED = 80;

function stepOf(row, sides) {
  return sides.after[row.after] ?? sides.before[row.before];
}

/** A model call whose only news is the output, or the tool call beside it, leaves the telling to that row. */
export function isTelling(row, sides) {
  return row.status !== "same" && (row.changes.length > 0 || stepOf(row, sides).kind !== "model");
}

function stepView(step, row, isLast) {
  if (!step) return h("div.absent");
  const isAlone = row.status === "added" || row.status === "removed";
  const isUnpaired = row.label !== "" && (row.before === undefined || row.after === undefined);
  return h(
    `div.step.${isAlone ? "only" : ""}.${isLast ? "" : "repeat"}.${step.nested ? "nested" : ""}`,
    h("span.kind", step.kind),
    step.name && h("b.clipped", step.name),
    h("span.preview.clipped", page.texts[step.preview]),
    step.failed && h("span.badge.bad", "error"),
    isLast && row.status !== "same" && h("span.badge", row.status),
    h("span.figures.muted.small", isLast && (row.status !== "same" || isUnpaired) ? row.label : step.figures),
  );
}

function blocksView(step, side) {
  if (!step) return h("div.absent");
  const blockView = ([label, text]) =>
    h(
      "div",
      page.texts[label] && h("div.muted.small", page.texts[label]),
      h("pre", page.texts[text] || h("i.muted", "empty")),
    );
  const content = step.patch === undefined ? step.blocks.map(blockView) : h("div", patchView(page.texts[step.patch]));
  return h("div.blocks", { "data-side": side }, content, step.figures && h("div.muted.small", step.figures));
}

function rowView(row, sides, isOpen) {
  const [before, after] = [sides.before?.[row.before], sides.after[row.after]];
  const both = (view) => (sides.before ? [view(before, "Baseline"), view(after, "This run")] : view(after));
  const whole = () => h("div.pair", both(blocksView));
  const { kind } = after ?? before;
  const changes = () => row.changes.map(({ label, diff }) => textChangeView({ label: label !== kind && label, diff }));
  const content = () => {
    if (row.changes.length === 0) return whole();
    // Two patches read better than a patch of patches.
    if (kind === "file") return [whole(), fold(".whole", h("summary", "How the two differ"), changes)];
    return [changes(), fold(".whole", h("summary", "Both sides in full"), whole)];
  };
  const summary = h(
    "summary.pair",
    both((step) => stepView(step, row, step === (after ?? before))),
  );
  return fold(`.row.${ROW_TONES[row.status]}.${isTelling(row, sides) ? "differs" : ""}`, summary, content, isOpen);
}

function deservesOpening(row, sides) {
  const { kind, preview, patch, failed } = stepOf(row, sides);
  if (kind === "file") return patch !== undefined && page.texts[patch].length < LONG_PATCH;
  if (row.changes.length > 0) return true;
  const isNew = row.status === "added" || row.status === "removed";
  const isWanted = (kind === "output" && row.after !== undefined) || (isNew && isTelling(row, sides));
  return isWanted && (failed || page.texts[preview].length > SHORT_PREVIEW);
}

/** The rows' elements, and a way to bring any row into view. */
function rowsView(rows, sides) {
  let opened = 0;
  const built = [];
  const build = (at) =>
    (built[at] ??= rowView(rows[at], sides, deservesOpening(rows[at], sides) && opened++ < MOST_OPEN));
  const isQuiet = (_, at) => {
    const near = rows.slice(Math.max(0, at - CONTEXT + 1), at + CONTEXT);
    const isCall = ["model", "tool", "request"].includes(sides.after[rows[at].after]?.kind);
    return sides.before && isCall && near.every((row) => row.status === "same");
  };
  const quiet = rows.map(isQuiet);
  const gaps = [];
  const elements = [];
  for (let at = 0; at < rows.length; ) {
    const hidden = [];
    while (quiet[at + hidden.length]) hidden.push(at + hidden.length);
    if (hidden.length <= 2 * CONTEXT) {
      elements.push((hidden.length > 0 ? hidden : [at]).map(build));
    } else {
      const onclick = () => {
        gap.replaceWith(...hidden.map(build));
        build(hidden[0]).firstChild.focus();
      };
      const gap = h("button.gap", { onclick }, `Show ${hidden.length} unchanged steps`);
      for (const index of hidden) gaps[index] = gap;
      elements.push(gap);
    }
    at += hidden.length || 1;
  }
  const reveal = (at) => {
    if (gaps[at]?.isConnected) gaps[at].click();
    build(at).open = true;
    focusRow(build(at));
  };
  return { elements, reveal };
}

export function focusRow(row) {
  row.firstChild.focus({ preventScroll: true });
  row.scrollIntoView({ block: "start" });
}

/** Each side's calls end to end, as wide as they took, or all alike where the times can't be compared. */
function timelineView(trial, sides, reveal) {
  const callsOf = (side) =>
    trial.rows
      .map((row, at) => ({ row, at, step: sides[side]?.[row[side]] }))
      .filter(({ step }) => step?.latency_ms !== undefined)
      .sort((a, b) => a.row[side] - b.row[side]);
  const lanes = [
    { label: "Baseline", calls: callsOf("before") },
    { label: "This run", calls: callsOf("after") },
  ].filter(({ calls }) => calls.length > 0);
  if (lanes.length === 0) return undefined;
  const isTimed = !trial.replayed && lanes.every(({ calls }) => calls.some(({ step }) => step.latency_ms > 0));
  const all = lanes.flatMap(({ calls }) => calls);
  // A tool that took no time must still be seen.
  const least = all.reduce((sum, { step }) => sum + step.latency_ms, 0) / all.length / 6;
  const size = ({ step }) => (isTimed ? Math.max(least, step.latency_ms) : 1);
  const longest = Math.max(...lanes.map(({ calls }) => calls.reduce((sum, call) => sum + size(call), 0)));
  const segment = (call) => {
    const { row, at, step } = call;
    const title = [row.label, step.name, row.status, step.figures].filter(Boolean).join(" · ");
    const share = size(call) / longest;
    // The rows below offer the same to the keyboard, with no second stop for each call.
    const attributes = { title, "aria-label": title, tabindex: -1, onclick: () => reveal(at) };
    const selector = `button.${step.kind}.${step.failed ? "bad" : ROW_TONES[row.status]}`;
    return h(selector, { ...attributes, style: { width: percent(share) } }, share > 0.06 && step.name);
  };
  const lane = ({ label, calls }) => [
    h("span.muted.small", label),
    h(`div.lane.${calls.length > MOST_SPACED ? "dense" : ""}`, calls.map(segment)),
    h("span.muted.small", calls.length === 1 ? "1 call" : `${calls.length} calls`),
  ];
  const note = `${isTimed ? "end to end, by duration" : "in order, not timed"}; tools in the stronger shade`;
  return section("Timeline", note, h("div.card.padded.lanes", lanes.map(lane)));
}

export function traceViews(baseline, trial) {
  const sides = { before: baseline, after: trial.steps };
  const { elements, reveal } = rowsView(trial.rows, sides);
  const heads = h("div.pair.heads", baseline && h("div", "Baseline"), h("div", "This run"));
  const trace = section("Trace", "", h(`div.card.${baseline ? "" : "single"}`, heads, elements));
  return { views: [timelineView(trial, sides, reveal), trace], reveal };
}
