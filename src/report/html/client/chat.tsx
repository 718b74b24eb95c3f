// A trial as the conversation that its user saw, with the tool calls between the messages.
import type { VNode } from "preact";
import type { StepView, TextIndex } from "../view-types.js";
import { useReport } from "./context.js";
import { SideOfChange } from "./grid.js";
import { Value } from "./json-tree.js";
import { Fold } from "./parts.js";
import { isTelling, type Pair, pairsOf, ROW_TONES, type Shown, sideNames } from "./sides.js";
import { RowContent, StepLine } from "./trace.js";

export function Chat(shown: Shown): VNode {
  const { finder } = useReport();
  const pairs = pairsOf(shown);
  // A turn's last reply is also its output, and is said once.
  const isEcho = (pair: Pair, at: number): boolean => {
    const next = pairs[at + 1];
    const echoes = (side: "before" | "after"): boolean => !pair[side] || pair[side].said === next?.[side]?.said;
    return next?.step.kind === "output" && echoes("before") && echoes("after");
  };
  const draw = (pair: Pair, at: number): VNode | false => {
    const { row, step, number, before, after } = pair;
    const say = (speaker: string, pick: (step: StepView) => TextIndex | undefined, label?: RegExp): VNode => (
      <Message
        speaker={speaker}
        pair={pair}
        shown={shown}
        texts={[before && pick(before), after && pick(after)]}
        label={label}
      />
    );
    if (step.kind === "input") return say("User", ({ said }) => said, /input$/);
    if (step.kind === "output") return say(step.failed ? "Error" : "Agent", ({ said }) => said, /output$/);
    if (step.kind === "model") {
      return (
        <>
          {say("User", ({ heard }) => heard)}
          {!isEcho(pair, at) && say(step.agent ?? "Agent", ({ said }) => said, /^reply$/)}
        </>
      );
    }
    return (
      <Fold
        id={String(number)}
        class={`card row ${ROW_TONES[row.status]} ${isTelling(pair) ? "differs" : ""}`}
        step={number}
        isStop={isTelling(pair)}
        isOpen={(row.changes.length > 0 && !row.minor) || finder.inRow(row) || finder.inStep(step)}
        summary={<StepLine step={step} pair={pair} />}
      >
        {() => <RowContent pair={pair} item={shown.item} />}
      </Fold>
    );
  };
  return <div class={`chat ${shown.item.baseline ? "" : "single"}`}>{pairs.map(draw)}</div>;
}

interface MessageProps {
  speaker: string;
  pair: Pair;
  shown: Shown;
  texts: [before: TextIndex | undefined, after: TextIndex | undefined];
  /** It picks the row's change that is about this message. */
  label: RegExp | undefined;
}

function Message({ speaker, pair: { row, number }, shown, texts: [before, after], label }: MessageProps): VNode | null {
  const { texts } = useReport().page;
  if (before === undefined && after === undefined) return null;
  const role = speaker === "User" ? "user" : "agent";
  const change = row.changes.find((one) => label?.test(one.label));
  const bubble = (text: TextIndex | undefined, kind?: "removed" | "added", side?: string): VNode | false =>
    text !== undefined && (
      <div class={`bubble ${kind ?? ""}`}>
        <div class="muted small">{[speaker, side].filter(Boolean).join(" · ")}</div>
        {kind ? <SideOfChange text={texts[text]} diff={change?.diff} kind={kind} /> : <Value text={texts[text]} />}
      </div>
    );
  if (row.status === "same" || before === after) {
    const isOld = after === undefined;
    return <div class={`message ${role}`}>{bubble(after ?? before, undefined, isOld ? row.label : undefined)}</div>;
  }
  const names = sideNames(shown.item);
  return (
    <div class={`message ${role}`} data-stop data-step={label && number} tabIndex={-1}>
      {bubble(before, "removed", names[0])}
      {bubble(after, "added", names[1])}
    </div>
  );
}
