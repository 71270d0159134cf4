import { type ReactNode, useLayoutEffect, useRef } from "react";
import { Link } from "wouter";

interface Props {
  label: string;
  tabs: { href: string; label: ReactNode; current: boolean }[];
}

/** Each tab is a link, so it has a URL and a place in the history. */
export function Tabs({ label, tabs }: Props) {
  const strip = useRef<HTMLElement>(null);
  const current = tabs.findIndex((tab) => tab.current);
  useLayoutEffect(() => {
    const nav = strip.current!;
    const tab = nav.children[current] as HTMLElement | undefined;
    // Not scrollIntoView, which would move the page too.
    if (tab) nav.scrollLeft = tab.offsetLeft - (nav.clientWidth - tab.offsetWidth) / 2;
  }, [current]);
  return (
    <nav ref={strip} className="tabs" aria-label={label}>
      {tabs.map((tab) => (
        <Link key={tab.href} href={tab.href} aria-current={tab.current ? "page" : undefined}>
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}
