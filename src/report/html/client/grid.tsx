// Many cases at once: each one's input, old output and new output.
import type { VNode } from "preact";
import type { TextDiff } from "../../../compare/diff-types.js";
import type { PageCase, StepView } from "../view-types.js";
import { useReport } from "./context.js";
import { Value } from "./json-tree.js";
import { Words } from "./lines.js";
import { CaseLink, counted, OutcomeMark, Prose, Some } from "./parts.js";
import { inputOf, outputOf, pairsOf } from "./sides.js";

const FIRST_ROWS = 100;

export function Grid(): VNode {
  const { matching } = useReport();
  return (
    <>
      <div class="inline">
        <h2>Grid</h2>
        <span class="muted">{counted(matching.length, "case")}</span>
      </div>
      <div class="card">
        <div class="cells heads">
          <div>Input</div>
          <div>Old output</div>
          <div>New output</div>
        </div>
        <Some id="grid" items={matching} first={FIRST_ROWS} noun="case">
          {(item) => <GridRow key={item.id} item={item} />}
        </Some>
      </div>
    </>
  );
}

function GridRow({ item }: { item: PageCase }): VNode {
  const { page, slots } = useReport();
  const trial = item.trials[item.shown];
  const textOf = (step: StepView | undefined): string | undefined => page.texts[step?.said ?? -1];
  const [before, after] = [outputOf(item.baseline), outputOf(trial?.steps)];
  const row = trial && pairsOf({ item, trial }).find(({ step }) => step === after)?.row;
  const diff = row?.changes.find(({ label }) => label === "output")?.diff;
  const output = (step: StepView | undefined, kind: "removed" | "added", side: string, none: string): VNode => (
    <div class={`cell ${step?.failed ? "toned bad" : diff ? kind : ""}`} data-side={side}>
      {step ? (
        <SideOfChange text={textOf(step)} diff={step.failed ? undefined : diff} kind={kind} />
      ) : (
        <i class="muted">{none}</i>
      )}
    </div>
  );
  return (
    <article class="cells" data-stop={item.outcome !== "pass" || undefined} tabIndex={-1}>
      <header class="inline">
        <OutcomeMark item={item} />
        <CaseLink item={item} />
        <span class="muted small grows">
          <Prose text={item.gist} />
        </span>
        {slots.case?.(item)}
      </header>
      <div class="cell" data-side="Input">
        <Value text={textOf(inputOf(trial?.steps ?? item.baseline))} />
      </div>
      {output(before, "removed", "Old output", "no baseline")}
      {output(after, "added", "New output", "did not run")}
    </article>
  );
}

type SideProps = { text: string | undefined; diff: TextDiff | undefined; kind: "removed" | "added" };

/** One side's whole text, with the words marked that the other side lacks. */
export function SideOfChange({ text = "", diff, kind }: SideProps): VNode {
  if (!diff || /^\s*[[{]/.test(text)) return <Value text={text} />;
  const lines: (string | VNode)[] = text.split("\n");
  for (const hunk of diff.hunks) {
    const start = (kind === "removed" ? hunk.before_line : hunk.after_line) - 1;
    hunk.lines
      .filter((line) => line.kind === "same" || line.kind === kind)
      .forEach(({ spans }, at) => {
        // A diff may have shortened a line, or spelled out what can't be seen. That line stays as it was.
        if (spans.map((span) => span.text).join("") === lines[start + at]) lines[start + at] = <Words spans={spans} />;
      });
  }
  return <pre>{lines.map((line, at) => [at > 0 && "\n", line])}</pre>;
}
