import { Link, useLocation } from "wouter";

import { type Account, maySubmit } from "../api/types";
import { AccountMenu } from "./AccountMenu";
import { ThemeMenu } from "./ThemeMenu";

export function TopBar({ account }: { account?: Account }) {
  const [path] = useLocation();
  const place = path.startsWith("/runs/") ? "/" : path;
  const link = (href: string, text: string) => (
    <Link href={href} aria-current={href === place ? "page" : undefined}>
      {text}
    </Link>
  );
  return (
    <header className="top-bar">
      <a href="#main" className="skip button">
        Skip to the content
      </a>
      <Link href="/" className="brand" aria-label="Paceline">
        <img src={`${import.meta.env.BASE_URL}logo.svg`} alt="" width={24} height={24} />
        <span className={account && "wide-only"}>Paceline</span>
      </Link>
      <nav aria-label="Main">
        {account && link("/", "Experiments")}
        {account && link("/compare", "Compare")}
        {maySubmit(account) && link("/new", "Submit")}
      </nav>
      <ThemeMenu />
      {account && <AccountMenu account={account} />}
    </header>
  );
}
