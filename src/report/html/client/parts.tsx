// The small parts that several views use.
import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { NextStep } from "../../next-steps.js";
import type { Notice } from "../../notices.js";
import type { PageCase } from "../view-types.js";
import { type Address, caseAddress, go, hrefTo } from "./address.js";
import { useReport } from "./context.js";

type Parent = { children?: ComponentChildren };

export function percent(share: number): string {
  return `${100 * share}%`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Our sentences set names between backticks. The two values around an arrow are drawn as old and new. */
export function Prose({ text }: { text: string }): VNode {
  const parts = text.split(/`([^`\n]+)`|("[^"\n]*"|-?[\d.]+|true|false|null) → ("[^"\n]*"|-?[\d.]*\d|true|false|null)/);
  const draw = (part: string | undefined, at: number): ComponentChildren =>
    part && [part, <code>{part}</code>, [<del>{part}</del>, " → "], <ins>{part}</ins>][at % 4];
  return <>{parts.map(draw)}</>;
}

export function Section({ title, note, children }: Parent & { title: string; note?: ComponentChildren }): VNode {
  return (
    <section class="stack tight">
      <div class="inline">
        <h3>{title}</h3>
        <span class="muted small">{note}</span>
      </div>
      {children}
    </section>
  );
}

export function NoticeBox({ tone, title, text, children }: Notice & Parent): VNode {
  return (
    <div class={`notice ${tone}`}>
      <strong>{title}</strong>
      {text.includes("\n") ? <div>{text}</div> : text}
      {children}
    </div>
  );
}

export function Notices({ notices }: { notices: readonly Notice[] }): VNode {
  return (
    <>
      {notices.map((notice) => (
        <NoticeBox {...notice} />
      ))}
    </>
  );
}

/** Whether the part of this id is open, and the way to open or close it. The address holds what the reader chose. */
export function useOpen(id: string, isOpenAtFirst = false): [isOpen: boolean, toggle: () => void] {
  const { address } = useReport();
  const [open = [], closed = []] = [address.open, address.closed].map((ids) => ids?.split(" "));
  const isOpen = open.includes(id) || (isOpenAtFirst && !closed.includes(id));
  const listed = (ids: string[], isIn: boolean): string =>
    [...ids.filter((other) => other !== id), ...(isIn ? [id] : [])].join(" ");
  const toggle = (): void =>
    go(
      { open: listed(open, !isOpen && !isOpenAtFirst), closed: listed(closed, isOpen && isOpenAtFirst) },
      { replace: true },
    );
  return [isOpen, toggle];
}

interface FoldProps {
  id: string;
  summary: ComponentChildren;
  /** The content is built only while the fold is open. */
  children: () => ComponentChildren;
  isOpen?: boolean;
  class?: string;
  /** The step that the address names it by, and whether `n` and `p` stop at it. */
  step?: number;
  isStop?: boolean;
}

export function Fold({ id, summary, children, step, isStop, ...props }: FoldProps): VNode {
  const [isOpen, toggle] = useOpen(id, props.isOpen);
  const onClick = (event: Event): void => {
    event.preventDefault();
    toggle();
  };
  return (
    <details class={props.class ?? "whole"} open={isOpen} data-step={step} data-stop={isStop || undefined}>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: a summary is a button, to the keyboard too. */}
      <summary onClick={onClick}>{summary}</summary>
      {isOpen && children()}
    </details>
  );
}

interface SomeProps<Item> {
  id: string;
  items: readonly Item[];
  /** This many are drawn until the reader asks for the rest. */
  first: number;
  noun: string;
  children: (item: Item, at: number) => ComponentChildren;
}

export function Some<Item>({ id, items, first, noun, children }: SomeProps<Item>): VNode {
  const [isOpen, toggle] = useOpen(id);
  const shown = isOpen || items.length <= first + 1 ? items : items.slice(0, first);
  return (
    <>
      {shown.map(children)}
      {shown !== items && <Gap onClick={toggle}>Show {counted(items.length - first, `more ${noun}`)}</Gap>}
    </>
  );
}

/** A button that gives way to what it hides. The focus goes to the first of that. */
export function Gap({ onClick, children }: Parent & { onClick: () => void }): VNode {
  const reveal = ({ currentTarget }: Event): void => {
    const { previousElementSibling: previous, parentElement: parent } = currentTarget as HTMLElement;
    onClick();
    requestAnimationFrame(() => {
      const first = previous ? previous.nextElementSibling : parent?.firstElementChild;
      ((first?.querySelector("summary, a") ?? first) as HTMLElement | null)?.focus({ preventScroll: true });
    });
  };
  return (
    <button type="button" class="gap" onClick={reveal}>
      {children}
    </button>
  );
}

export function CaseName({ item }: { item: PageCase }): VNode {
  const { page } = useReport();
  return (
    <>
      {page.has_suites && <span class="muted">{item.suite} / </span>}
      {item.name}
    </>
  );
}

export function CaseLink({ item, at }: { item: PageCase; at?: Address }): VNode {
  return (
    <a class="name" href={hrefTo({ ...caseAddress(item), ...at })}>
      <CaseName item={item} />
    </a>
  );
}

export function OutcomeMark({ item }: { item: PageCase }): VNode {
  const { tone, mark } = useReport().page.outcomes[item.outcome] ?? {};
  return (
    <b class={`mark toned ${tone}`} role="img" aria-label={item.outcome} title={item.outcome}>
      {mark}
    </b>
  );
}

export function Command({ purpose, command }: NextStep): VNode {
  const code = useRef<HTMLElement>(null);
  const [label, setLabel] = useState("Copy");
  const copy = async (): Promise<void> => {
    getSelection()?.selectAllChildren(code.current as HTMLElement);
    setLabel("Selected");
    // A page that may not write to the clipboard leaves the command selected.
    await navigator.clipboard?.writeText(command).then(() => setLabel("Copied"), Boolean);
  };
  return (
    <div class="command">
      <span class="muted small">{purpose}</span>
      <code ref={code}>{command}</code>
      <button type="button" class="small" onClick={copy}>
        {label}
      </button>
    </div>
  );
}

export function Commands({ commands }: { commands: readonly NextStep[] }): VNode | null {
  if (commands.length === 0) return null;
  return (
    <Section title="What to do next">
      <div class="card rows">
        {commands.map((step) => (
          <Command key={step.command} {...step} />
        ))}
      </div>
    </Section>
  );
}
