import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

export interface ButtonProps extends ComponentProps<"button"> {
  variant?: "primary" | "danger" | "quiet";
  small?: boolean;
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
}

export function Button({ variant, small, icon: Icon, label, className, children, ...rest }: ButtonProps) {
  const classes = ["button", variant, small && "small", !children && "icon", className].filter(Boolean);
  return (
    <button type="button" className={classes.join(" ")} aria-label={label} title={label} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}
