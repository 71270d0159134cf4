import { Link, useRoute } from "wouter";

import { useSignOut } from "../api/queries";
import type { Account } from "../api/types";

export function TopBar({ account }: { account?: Account }) {
  const signOut = useSignOut();
  const [submitting] = useRoute("/new");
  return (
    <header className="top-bar">
      <Link href="/" className="brand">
        <img src={`${import.meta.env.BASE_URL}logo.svg`} alt="" width={24} height={24} />
        Paceline
      </Link>
      {account && (
        <nav aria-label="Main">
          <Link href="/" aria-current={submitting ? undefined : "page"}>
            Runs
          </Link>
          <Link href="/new" aria-current={submitting ? "page" : undefined}>
            Submit
          </Link>
          <span className="spacer" />
          {account.is_staff && (
            <a href="/admin/" className="wide-only">
              Admin
            </a>
          )}
          <button onClick={() => signOut.mutate()} title={`Signed in as ${account.username}`}>
            Sign out
          </button>
        </nav>
      )}
    </header>
  );
}
