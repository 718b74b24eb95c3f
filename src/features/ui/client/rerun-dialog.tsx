import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { go, readAddress, TOP } from "../../../report/html/client/address.js";
import { NoticeBox } from "../../../report/html/client/parts.js";
import { RERUN_MODES, type RerunMode, type RerunPlan } from "../api-types.js";
import type { RerunTask } from "./buttons.js";
import { Dialog } from "./dialog.js";
import { pathOf, post, useLoaded } from "./requests.js";

type Choice = { title: string; text: string; label: string; tone: string };

function choices({ cost, writes, pass_through }: RerunPlan): Record<RerunMode, Choice> {
  const known = writes.length > 0 ? ` Last time, these counted as writes: ${writes.join(", ")}.` : "";
  const real = pass_through.length > 0 ? `, except what passThrough lets by: ${pass_through.join(", ")}` : "";
  return {
    replay: {
      title: "Replay",
      text: `Free. Requests are answered from the recording, and none is sent${real}. A changed prompt is a miss.`,
      label: "Replay",
      tone: "info",
    },
    "replay-or-live": {
      title: "Replay, then live",
      text: `Calls the model from the first changed prompt on, for up to ${cost}, plus any judges. A new write is held back, but an agent that can't be replayed runs live, writes and all.`,
      label: "Run, and pay for the model",
      tone: "warn",
    },
    live: {
      title: "Live",
      text: `Calls the model, for ${cost} plus any judges, and really sends every write.${known}`,
      label: "Run live, pay, and send writes",
      tone: "bad",
    },
  };
}

/** It always opens on the mode that costs nothing, whatever was chosen last time. */
export function RerunDialog({ task: { run, name }, onClose }: { task: RerunTask; onClose(): void }): VNode {
  const { value: plan, error } = useLoaded<RerunPlan>(pathOf("rerun", { run: run.id, name }));
  const [mode, setMode] = useState<RerunMode>("replay");
  const stop = useMemo(() => new AbortController(), []);
  const all = plan && choices(plan);
  const start = async (): Promise<void> => {
    // The address stops following the newest run, so that Back leads to this one.
    go({ run: run.id }, { replace: true });
    const { id } = await post<{ id: string }>("rerun", { run: run.id, name, mode }, stop.signal);
    const place = readAddress().case === undefined ? { view: undefined, case: name } : {};
    go({ ...TOP, ...place, run: id, trial: undefined, q: undefined });
  };
  const close = (): void => {
    stop.abort();
    onClose();
  };
  return (
    <Dialog title={`Rerun ${name}`} confirm={all?.[mode]} busy="Running…" canStop onConfirm={start} onClose={close}>
      {error && <NoticeBox tone="fault" title="Can't be rerun" text={error} />}
      <div class="card choices" role="radiogroup" aria-label="How to run it">
        {RERUN_MODES.map((one) => (
          <label class="padded" key={one}>
            <input type="radio" name="mode" checked={one === mode} onChange={() => setMode(one)} />
            <strong>{all?.[one].title}</strong>
            <span class="muted">{all?.[one].text}</span>
          </label>
        ))}
      </div>
      <p class="muted">It runs today's code once, tools included, and changes no baseline.</p>
      <code>{plan?.commands[mode]}</code>
    </Dialog>
  );
}
