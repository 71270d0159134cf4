import { type ReactNode, useId } from "react";

import { Button, type ButtonProps } from "./Button";

interface Props extends ButtonProps {
  text?: ReactNode;
  /** Plain buttons and links. Using one closes the menu. */
  children: ReactNode;
}

export function Menu({ text, children, ...button }: Props) {
  const id = useId();
  return (
    <>
      <Button popoverTarget={id} {...button}>
        {text}
      </Button>
      <div
        id={id}
        popover="auto"
        className="menu"
        role="presentation"
        onClick={(event) => event.currentTarget.hidePopover()}
      >
        {children}
      </div>
    </>
  );
}
