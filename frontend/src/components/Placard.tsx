import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

/** Stands where there is nothing else to show, and says why. */
export function Placard({ title, icon: Icon, children }: { title: string; icon?: LucideIcon; children?: ReactNode }) {
  return (
    <section className="card placard">
      {Icon && <Icon />}
      <h2>{title}</h2>
      {children}
    </section>
  );
}
