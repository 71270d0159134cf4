import type { ComponentProps } from "react";

/** A box whose content may not fit. It takes the focus, so that a keyboard can scroll it. */
export function Scroller({ label, className = "", ...rest }: { label: string } & ComponentProps<"div">) {
  // oxlint-disable-next-line jsx-a11y/no-noninteractive-tabindex
  return <div className={`scroller ${className}`} role="group" aria-label={label} tabIndex={0} {...rest} />;
}
