import type { VNode } from "preact";
import { readAddress } from "../../../report/html/client/address.js";
import type { PageGroup } from "../../../report/html/view-types.js";
import type { RunPage, ShownCase } from "../api-types.js";

export const STATES = {
  open: { tone: "warn", label: "to review" },
  accepted: { tone: "good", label: "accepted" },
  rejected: { tone: "bad", label: "rejected" },
  outdated: { tone: "plain", label: "out of date" },
};

/** A dialog keeps the run and the cases as they were drawn when it opened, whatever the page loads afterwards. */
export type DecideTask = { action: "accept" | "reject"; run: RunPage; cases: ShownCase[]; note?: string };
export type RerunTask = { action: "rerun"; run: RunPage; name: string };
export type Task = DecideTask | RerunTask;

interface Shown {
  run: RunPage;
  cases: ReadonlyMap<string, ShownCase>;
  start(task: Task): void;
}

const ACTIONS = [
  { action: "accept", verb: "Accept", state: "accepted", done: "✓ Accepted", key: "a" },
  { action: "reject", verb: "Reject", state: "rejected", done: "✕ Rejected", key: "x" },
] as const;

export function GroupButtons({ group, ...shown }: Shown & { group: PageGroup }): VNode {
  const all = group.members.flatMap(({ name }) => shown.cases.get(name) ?? []).filter(({ state }) => state !== "quiet");
  // An edit reaches the cases that act differently too, and agreeing to the edit says nothing of what they did.
  const members = group.kind === "edit" || group.kind === "wording" ? all.filter((one) => one.acts_the_same) : all;
  const others = all.length - members.length;
  const note =
    others > 0
      ? `This leaves out the ${others} with a changed action or a failure. Decide on those in their own groups.`
      : undefined;
  return (
    <span class="inline decision">
      <DecisionButtons {...shown} members={members} of={group.members.length} note={note} />
    </span>
  );
}

export function CaseButtons({ name, ...shown }: Shown & { name: string }): VNode {
  const one = shown.cases.get(name);
  return (
    <span class="inline decision">
      <DecisionButtons {...shown} members={one && one.state !== "quiet" ? [one] : []} of={1} />
      <button
        type="button"
        aria-keyshortcuts="r"
        title="Rerun (r)"
        onClick={() => shown.start({ action: "rerun", run: shown.run, name })}
      >
        Rerun…
      </button>
    </span>
  );
}

/** A button stays in place once it is done, so that it keeps the focus. */
function DecisionButtons({
  members,
  of,
  note,
  run,
  start,
}: Shown & { members: ShownCase[]; of: number; note?: string }): VNode | null {
  const inState = (state: ShownCase["state"]): ShownCase[] => members.filter((one) => one.state === state);
  const current = members.filter(({ state }) => state !== "outdated");
  if (members.length === 0) return null;
  if (current.length === 0) return <span class="badge plain">baseline changed since this run</span>;
  const reasons = [...new Set(inState("accepted").map(({ reason }) => reason))];
  return (
    <>
      {reasons.length === 1 && <q class="small muted reason">{reasons[0]}</q>}
      {ACTIONS.map(({ action, verb, state, done, key }) => {
        // An earlier decision is overturned only once nothing else in the group is open.
        const cases = inState("open").length > 0 ? inState("open") : current.filter((one) => one.state !== state);
        const isDone = cases.length === 0;
        return (
          <button
            type="button"
            key={action}
            class={isDone ? `done ${STATES[state].tone}` : undefined}
            aria-disabled={isDone}
            aria-keyshortcuts={key}
            title={`${verb} (${key})`}
            onClick={() => isDone || start({ action, run, cases, note })}
          >
            {isDone ? done : cases.length < of ? `${verb} ${cases.length}…` : `${verb}…`}
          </button>
        );
      })}
    </>
  );
}

/** A button's key presses it in the group or the row that has the focus, or in the case that is open. */
export function onDecisionKey(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, textarea, select, dialog")) return;
  const scope = readAddress().case === undefined ? target.closest("[data-stop]") : document.querySelector("main");
  const buttons = [...(scope?.querySelectorAll<HTMLElement>(".decision button") ?? [])];
  const button = buttons.find((one) => one.getAttribute("aria-keyshortcuts") === event.key);
  if (!button) return;
  event.preventDefault();
  button.click();
}
