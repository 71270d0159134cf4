import type { ReactNode } from "react";
import { Link } from "wouter";

interface Props {
  label: string;
  tabs: { href: string; label: ReactNode; current: boolean }[];
}

/** Each tab is a link, so it has a URL and a place in the history. */
export function Tabs({ label, tabs }: Props) {
  return (
    <nav className="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <Link key={tab.href} href={tab.href} aria-current={tab.current ? "page" : undefined}>
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}
