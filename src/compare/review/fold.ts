// Folds the changed actions of one case that only follow from an earlier one under that one.
import { isReworded } from "./action-text.js";
import { ChangedValues } from "./carried.js";
import type { Action } from "./case-actions.js";

/** A change that follows from no other, with those that follow from it. */
export type Root = { action: Action; followers: Action[]; values: ChangedValues };

/** Each change is held against this many earlier ones, so that a trace with thousands takes no quadratic time. */
const MAX_CANDIDATES = 30;

/** With `isCodeChanged`, the code itself sends something else, so a tool's arguments don't explain all its requests. */
export function foldActions(actions: readonly Action[], isCodeChanged: () => boolean): Root[] {
  const roots: Root[] = [];
  const rootAt = new Map<number | undefined, Root>();
  const tools = new Map<number | undefined, Action>(
    actions.flatMap((one) => (one.step === "tool" ? [[one.place, one]] : [])),
  );
  const requestOf = new Map(actions.toReversed().map((one) => [one.toolPlace, one]));
  // A tool's requests are listed after it, but were made before it gave its result.
  const madeAt = ({ kind, step, place }: Action): number =>
    kind === "result" && step === "tool" && requestOf.has(place) ? (requestOf.get(place) as Action).place + 0.5 : place;

  const causeOf = (action: Action): Root | undefined => {
    const { kind, step, place, toolPlace } = action;
    if (kind === "result" && step === "tool" && requestOf.has(place)) return rootAt.get(requestOf.get(place)?.place);
    const tool = tools.get(toolPlace);
    const ofTool = tool && tool.kind !== "result" ? rootAt.get(toolPlace) : undefined;
    if (tool && ofTool && (tool.change !== "changed" || kind !== "write" || !isCodeChanged())) return ofTool;
    return roots.slice(-MAX_CANDIDATES).find((root) => mayFold(action, root.action) && carries(action, root));
  };

  for (const action of actions.toSorted((a, b) => madeAt(a) - madeAt(b))) {
    const cause = causeOf(action);
    const root =
      cause && mayFold(action, cause.action) ? cause : { action, followers: [], values: new ChangedValues() };
    if (root === cause) root.followers.push(action);
    else roots.push(root);
    root.values.add([...action.values, ...action.results]);
    if (action.step !== "model") rootAt.set(action.place, root);
  }
  return roots;
}

/** Nothing is folded under a change that a reviewer would take less seriously. */
function mayFold(action: Action, cause: Action): boolean {
  return (action.within_noise || !cause.within_noise) && (action.kind !== "write" || cause.kind === "write");
}

function carries(action: Action, root: Root): boolean {
  const { kind, change, values, family } = action;
  const isCarried = root.values.isCarriedBy.bind(root.values);
  if (kind === "result") return values.some(isCarried);
  // A second call of the same kind is the same change again. A write that came or went is always news.
  if (family === root.action.family || change === "moved" || (kind === "write" && change !== "changed")) return false;
  // A write's free text may be a payee or a street, so it must carry the change too.
  return values.some(isCarried) && values.every((one) => isCarried(one) || (kind !== "write" && isReworded(one)));
}
