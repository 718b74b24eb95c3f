import type { PageCase } from "../view-types.js";
import { caseAddress, go, HOME } from "./address.js";

const element = (selector: string): HTMLElement | null => document.querySelector(selector);

/** Goes to the next or the previous changed step of a case, or group of the overview. */
function moveChange(by: number): void {
  const stops = [...document.querySelectorAll<HTMLElement>("main [data-stop]")];
  const at = stops.findIndex((stop) => stop.contains(document.activeElement));
  const stop = stops.at(at === -1 ? Math.min(by, 0) : (at + by) % stops.length);
  if (stop?.dataset.step) go({ step: stop.dataset.step }, { replace: true });
  if (stop) focusOn(stop);
}

/** Brings a step into view, if it is drawn. */
export function showStep(number: number): void {
  const step = element(`main [data-step="${number}"]`);
  if (step) focusOn(step);
}

function focusOn(stop: HTMLElement): void {
  (stop.querySelector<HTMLElement>(":scope > summary") ?? stop).focus({ preventScroll: true });
  stop.scrollIntoView({ block: "start" });
}

/** `cases` are those that the filter leaves, and `current` is the one in view. */
export function onKey(event: KeyboardEvent, cases: readonly PageCase[], current: PageCase | undefined): void {
  const target = event.target as HTMLElement;
  const open = (item: PageCase | undefined): void => item && go(caseAddress(item));
  const moveCase = (by: number): void => {
    const at = (current ? cases.indexOf(current) : -1) + by;
    if (at === -1) go(HOME);
    else open(cases[at]);
  };
  const leave = (then: () => void) => (): void => {
    element("main")?.focus({ preventScroll: true });
    then();
  };
  const inSearch = {
    Enter: leave(() => open(cases[0])),
    ArrowDown: leave(() => open(cases[0])),
    Escape: leave(() => go({ q: undefined }, { replace: true })),
  };
  const elsewhere = {
    j: () => moveCase(1),
    k: () => moveCase(-1),
    n: () => moveChange(1),
    p: () => moveChange(-1),
    o: () => go(HOME),
    g: () => go({ ...HOME, view: "grid" }),
    "/": () => (element("#search") as HTMLInputElement).select(),
    ...(target.closest(".cases") && { ArrowDown: () => moveCase(1), ArrowUp: () => moveCase(-1) }),
  };
  // A host's own fields and dialogs keep their keys.
  const isTaken = target.closest("input, textarea, select, dialog") !== null;
  const actions: Record<string, (() => void) | undefined> =
    target.id === "search" ? inSearch : isTaken ? {} : elsewhere;
  const action = actions[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action();
}
