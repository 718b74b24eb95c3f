// Both traces, aligned step by step.
import type { ComponentChildren, VNode } from "preact";
import type { StepView } from "../view-types.js";
import { useReport } from "./context.js";
import { Value } from "./json-tree.js";
import { Change, Patch } from "./lines.js";
import { counted, Fold, Gap, useOpen } from "./parts.js";
import { isTelling, type Pair, pairsOf, ROW_TONES, type Shown, sideNames } from "./sides.js";

/** This many unchanged steps stay in view on each side of a change. */
const CONTEXT = 2;
/** A shorter stretch of unchanged steps is not worth a fold. */
const LEAST_FOLDED = 5;
/** Rows past this many start closed, so that a trace of thousands of changes opens at once. */
const MOST_OPEN = 40;
/** A preview of up to this many characters can be read whole in its closed row. */
const SHORT_PREVIEW = 40;
/** A longer patch, such as a lock file's, starts closed. */
const LONG_PATCH = 20_000;

export function Trace(shown: Shown): VNode {
  const { page, finder, address } = useReport();
  const { item } = shown;
  const pairs = pairsOf(shown);
  const isWanted = pairs.map(
    ({ row, number, before, after }) =>
      String(number) === address.step || finder.inRow(row) || finder.inStep(before) || finder.inStep(after),
  );
  const opened = [
    ...pairs.filter((_, at) => isWanted[at]).slice(0, MOST_OPEN),
    ...pairs.filter((pair) => deservesOpening(pair, page.texts)).slice(0, MOST_OPEN),
    pairs[Number(address.step) - 1],
  ];
  const draw = (pair: Pair): VNode => (
    <Row key={pair.number} pair={pair} shown={shown} isOpen={opened.includes(pair)} />
  );
  const isQuiet = ({ step }: Pair, at: number): boolean =>
    item.baseline !== undefined &&
    !isWanted[at] &&
    !(step.kind === "file" || step.kind === "agent" || step.name === "") &&
    pairs.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).every(({ row }) => row.status === "same" || row.minor);

  const stretches: Pair[][] = [];
  const quiet = pairs.map(isQuiet);
  pairs.forEach(
    (pair, at) => void (quiet[at] && quiet[at - 1] ? stretches.at(-1)?.push(pair) : stretches.push([pair])),
  );
  const [before, after] = sideNames(item);
  return (
    <div class={`card trace ${item.baseline ? "" : "single"}`}>
      <div class="pair heads">
        {item.baseline && <div>{before}</div>}
        <div>{after}</div>
      </div>
      {stretches.flatMap((stretch) =>
        stretch.length < LEAST_FOLDED ? (
          stretch.map(draw)
        ) : (
          <Stretch key={`gap${stretch[0]?.number}`} pairs={stretch} draw={draw} />
        ),
      )}
    </div>
  );
}

function Stretch({ pairs, draw }: { pairs: Pair[]; draw: (pair: Pair) => VNode }): ComponentChildren {
  const [isOpen, open] = useOpen(`gap${pairs[0]?.number}`);
  const minor = pairs.filter(({ row }) => row.minor).length;
  const label =
    minor > 0
      ? `${counted(pairs.length, "step")} with the same actions (${minor} with other words)`
      : counted(pairs.length, "unchanged step");
  return isOpen ? pairs.map(draw) : <Gap onClick={open}>Show {label}</Gap>;
}

function deservesOpening(pair: Pair, texts: readonly string[]): boolean {
  const { row, step } = pair;
  if (step.kind === "file") return step.patch !== undefined && (texts[step.patch]?.length ?? 0) < LONG_PATCH;
  if (row.changes.length > 0) return !row.minor;
  const isNew = row.status === "added" || row.status === "removed";
  const isWanted =
    (step.kind === "output" && step.name === "" && pair.after !== undefined) || (isNew && isTelling(pair));
  return isWanted && (step.failed || (texts[step.preview]?.length ?? 0) > SHORT_PREVIEW);
}

function Row({ pair, shown: { item }, isOpen }: { pair: Pair; shown: Shown; isOpen: boolean }): VNode {
  const { row, number, before, after } = pair;
  return (
    <Fold
      id={String(number)}
      class={`row ${ROW_TONES[row.status]} ${isTelling(pair) && !row.minor ? "differs" : ""}`}
      step={number}
      isStop={isTelling(pair) && !row.minor}
      isOpen={isOpen}
      summary={
        <div class="pair">
          {item.baseline && <StepLine step={before} pair={pair} />}
          <StepLine step={after} pair={pair} />
        </div>
      }
    >
      {() => <RowContent pair={pair} item={item} />}
    </Fold>
  );
}

export function RowContent({ pair, item }: { pair: Pair; item: Shown["item"] }): VNode {
  const { finder } = useReport();
  const { row, number, before, after, step } = pair;
  const names = sideNames(item);
  const whole = (): VNode => (
    <div class="pair">
      {item.baseline && <Blocks step={before} side={names[0]} />}
      <Blocks step={after} side={item.baseline && names[1]} />
    </div>
  );
  const changes = (): ComponentChildren =>
    row.changes.map(({ label, diff }) => <Change label={label === step.kind ? "" : label} diff={diff} />);
  if (row.changes.length === 0) return whole();
  // Two patches read better than a patch of patches.
  const isFile = step.kind === "file";
  const [inChanges, inWhole] = [finder.inRow(row), finder.inBlocks(before) || finder.inBlocks(after)];
  return (
    <>
      {isFile ? whole() : changes()}
      <Fold
        id={`${number}.all`}
        summary={isFile ? "How the two differ" : "Both sides in full"}
        isOpen={isFile ? inChanges && !inWhole : inWhole && !inChanges}
      >
        {isFile ? changes : whole}
      </Fold>
    </>
  );
}

export function StepLine({ step, pair: { row, step: newer } }: { step: StepView | undefined; pair: Pair }): VNode {
  const { texts } = useReport().page;
  if (!step) return <div class="absent" />;
  const isAlone = row.status === "added" || row.status === "removed";
  const isLast = step === newer;
  const isNamed =
    isLast && row.label !== "" && (row.status !== "same" || row.before === undefined || row.after === undefined);
  return (
    <div class={`step ${isAlone ? "only" : ""} ${isLast ? "" : "repeat"} ${step.nested ? "nested" : ""}`}>
      <span class="kind">{step.kind}</span>
      {step.name && <b class="clipped">{step.name}</b>}
      <span class="preview clipped">{texts[step.preview]}</span>
      {step.failed && <span class="badge bad">error</span>}
      {isLast && row.status !== "same" && <span class="badge">{row.status}</span>}
      <span class={`${isNamed ? "place" : "figures"} muted small`}>{isNamed ? row.label : step.figures}</span>
    </div>
  );
}

function Blocks({ step, side }: { step: StepView | undefined; side: string | undefined }): VNode {
  const { texts } = useReport().page;
  if (!step) return <div class="absent" />;
  const about = [step.agent && `agent ${step.agent}`, step.figures].filter(Boolean).join(" · ");
  return (
    <div class="blocks" data-side={side}>
      {step.patch !== undefined && <Patch patch={texts[step.patch] ?? ""} />}
      {step.blocks.map(([label, text]) => (
        <div>
          {texts[label] && <div class="muted small">{texts[label]}</div>}
          <Value text={texts[text]} />
        </div>
      ))}
      {about && <div class="muted small">{about}</div>}
    </div>
  );
}
