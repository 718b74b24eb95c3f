import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { NoticeBox } from "../../../report/html/client/parts.js";

interface DialogProps {
  title: string;
  /** The main button's words and colour. Without them, there is nothing to confirm yet. */
  confirm?: { label: string; tone: string };
  /** What it says while `onConfirm` runs. */
  busy: string;
  /** Closing it stops `onConfirm`. Otherwise it stays open until that has ended. */
  canStop?: boolean;
  /** If this throws, the dialog stays open and shows why. */
  onConfirm(): Promise<void>;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal form. The browser keeps the focus within it, and gives it back afterwards. */
export function Dialog({ title, confirm, busy, canStop, onConfirm, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  const mustWait = isBusy && !canStop;
  const submit = (event: Event): void => {
    event.preventDefault();
    if (isBusy || !confirm) return;
    setBusy(true);
    setError(undefined);
    onConfirm().then(close, (thrown: Error) => {
      setError(thrown.message);
      setBusy(false);
    });
  };
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose} onCancel={(event) => mustWait && event.preventDefault()}>
      <form class="stack" onSubmit={submit}>
        <h2>{title}</h2>
        {children}
        {error && (
          <div role="alert">
            <NoticeBox tone="bad" title="Not done" text={error} />
          </div>
        )}
        <div class="inline">
          <button type="submit" class={`primary ${confirm?.tone}`} aria-disabled={isBusy || !confirm}>
            {isBusy ? busy : (confirm?.label ?? "Loading…")}
          </button>
          <button type="button" disabled={mustWait} onClick={close}>
            {isBusy && canStop ? "Stop" : error ? "Close" : "Cancel"}
          </button>
        </div>
      </form>
    </dialog>
  );
}
