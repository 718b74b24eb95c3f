import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { groupBy } from "../../../platform/group-by.js";
import { counted, Prose } from "../../../report/html/client/parts.js";
import type { Decided, Decision, ShownCase } from "../api-types.js";
import type { DecideTask } from "./buttons.js";
import { Dialog } from "./dialog.js";
import { post } from "./requests.js";

const FIRST_NAMES = 4;

export function DecideDialog({ task, onClose }: { task: DecideTask; onClose(): void }): VNode {
  const { action, run, cases, note } = task;
  const [reason, setReason] = useState("");
  const isAccept = action === "accept";
  const title = `${isAccept ? "Accept" : "Reject"} ${counted(cases.length, "case")}`;
  const decide = async (): Promise<void> => {
    const decision: Decision = {
      run: run.id,
      stamp: run.stamp,
      cases: cases.map(({ name, stamp }) => ({ name, stamp })),
    };
    const { done, refused } = await post<Decided>(action, isAccept ? { ...decision, reason } : decision);
    const rest = done.length > 0 ? [`The other ${counted(done.length, "case")} went through.`] : [];
    if (refused.length > 0) throw new Error([...refused.map(({ name, why }) => `${name}: ${why}`), ...rest].join("\n"));
  };
  return (
    <Dialog
      title={title}
      confirm={{ label: title, tone: isAccept ? "good" : "bad" }}
      busy="Saving…"
      onConfirm={decide}
      onClose={onClose}
    >
      <Changes cases={cases} />
      <p class="muted">{[isAccept ? whatAcceptDoes(cases) : whatRejectDoes(cases), note].filter(Boolean).join(" ")}</p>
      {isAccept && (
        <label class="field">
          Why is this right?
          <input
            autofocus
            required
            pattern=".*\S.*"
            value={reason}
            onInput={(event) => setReason(event.currentTarget.value)}
          />
        </label>
      )}
    </Dialog>
  );
}

/** A case is accepted whole, so all of its changes stand here, also those of other groups. */
function Changes({ cases }: { cases: ShownCase[] }): VNode {
  const names = (some: ShownCase[]): string => some.map(({ name }) => name).join(", ");
  return (
    <div class="card changes">
      {[...groupBy(cases, ({ changes }) => changes.join("\n")).values()].map((alike) => (
        <div class="padded">
          {alike[0]?.changes.map((text) => (
            <div>
              <Prose text={text} />
            </div>
          ))}
          <div class="small muted">
            {names(alike.slice(0, FIRST_NAMES))}
            {alike.length > FIRST_NAMES && ` and ${alike.length - FIRST_NAMES} more`}
          </div>
        </div>
      ))}
    </div>
  );
}

function whatAcceptDoes(cases: ShownCase[]): string {
  return cases.every(({ is_written }) => is_written)
    ? "The baselines hold these changes already. Your reason is saved in them."
    : "This run's traces become the baselines, with your reason.";
}

function whatRejectDoes(cases: ShownCase[]): string {
  return cases.some(({ is_written }) => is_written)
    ? "The baselines and recordings from before these changes are put back from git. The present ones are kept with this run, so you can still accept them."
    : "No file of yours changes. The baselines stay as they are, so the next check finds these changes again until you mend the agent.";
}
