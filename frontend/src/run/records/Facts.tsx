import type { ReactNode } from "react";

/** A card of named facts. Those with no value are left out. */
export function Facts({ title, facts }: { title: string; facts: Record<string, ReactNode> }) {
  const known = Object.entries(facts).filter(([, value]) => value || value === 0);
  if (known.length === 0) return null;
  return (
    <section className="card run-facts" aria-label={title}>
      <header className="card-header">
        <h2>{title}</h2>
      </header>
      <dl>
        {known.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
