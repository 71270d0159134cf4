import { type ReactNode, useId, useLayoutEffect, useRef } from "react";

import { Button } from "./Button";

interface Props {
  title: string;
  onClose: () => void;
  /** The main button. Enter in a field presses it too. */
  action?: { label: string; run: () => void; danger?: boolean; disabled?: boolean };
  closeLabel?: string;
  error?: Error | null;
  wide?: boolean;
  children: ReactNode;
}

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, action, closeLabel = "Close", error, wide, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current!;
    dialog.showModal();
    return () => dialog.close(); // Gives the focus back to the button that opened it.
  }, []);
  return (
    <dialog
      ref={element}
      className={wide ? "dialog wide" : "dialog"}
      aria-labelledby={id}
      onCancel={(event) => event.target === element.current && onClose()}
    >
      <h2 id={id}>{title}</h2>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          action?.run();
        }}
      >
        {children}
        {error && (
          <p className="problem" role="alert">
            {error.message}
          </p>
        )}
        <footer className="actions">
          <Button onClick={onClose}>{closeLabel}</Button>
          {action && (
            <Button type="submit" variant={action.danger ? "danger" : "primary"} disabled={action.disabled}>
              {action.label}
            </Button>
          )}
        </footer>
      </form>
    </dialog>
  );
}
