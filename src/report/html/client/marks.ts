// The browser paints the words that were searched for, so no view has to cut its text up for them.
import { patternOf } from "./query.js";

const MOST_MARKS = 1000;

/** A phrase may run over several nodes, as where a diff has marked one of its words. */
function rangesOf(root: Element, phrases: readonly string[]): Range[] {
  if (phrases.length === 0) return [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes: { node: Node; start: number }[] = [];
  let text = "";
  while (walker.nextNode()) {
    nodes.push({ node: walker.currentNode, start: text.length });
    text += walker.currentNode.nodeValue;
  }
  let at = 0;
  const place = (offset: number, isEnd: boolean): [Node, number] => {
    while ((nodes[at + 1]?.start ?? Number.POSITIVE_INFINITY) <= offset - Number(isEnd)) at++;
    const { node, start } = nodes[at] as (typeof nodes)[number];
    return [node, offset - start];
  };
  return [...text.matchAll(patternOf(phrases, "gi"))].slice(0, MOST_MARKS).map(({ index, 0: found }) => {
    const range = new Range();
    range.setStart(...place(index, false));
    range.setEnd(...place(index + found.length, true));
    return range;
  });
}

/** Marks the phrases under `root`, also as its content changes, until the returned function is called. */
export function keepMarked(root: Element, phrases: readonly string[]): () => void {
  const mark = (): void => void CSS.highlights?.set("found", new Highlight(...rangesOf(root, phrases)));
  const observer = new MutationObserver(mark);
  observer.observe(root, { subtree: true, childList: true, characterData: true });
  mark();
  return () => observer.disconnect();
}

export function scrollToMark(root: Element, phrases: readonly string[]): void {
  const [first] = rangesOf(root, phrases);
  const holder = first?.startContainer.parentElement;
  if (!first || !holder) return;
  holder.scrollIntoView({ block: "center" });
  // A long text scrolls inside its own box.
  holder.scrollTop += first.getBoundingClientRect().top - holder.getBoundingClientRect().top - holder.clientHeight / 2;
}
