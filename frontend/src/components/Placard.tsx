import type { ReactNode } from "react";

/** Stands where there is nothing else to show, and says why. */
export function Placard({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <section className="card placard">
      <h2>{title}</h2>
      {children}
    </section>
  );
}
