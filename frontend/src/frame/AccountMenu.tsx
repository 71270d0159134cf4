import { BookOpen, CircleUser, KeyRound, LogOut, Shield } from "lucide-react";
import { Link } from "wouter";

import { useSignOut } from "../account/queries";
import type { Account } from "../api/types";
import { Menu } from "../components/Menu";

export function AccountMenu({ account }: { account: Account }) {
  const signOut = useSignOut();
  return (
    <Menu variant="quiet" icon={CircleUser} label="Account menu">
      <p>
        Signed in as <b>{account.username}</b>
      </p>
      <Link href="/account">
        <KeyRound />
        Password and tokens
      </Link>
      <a href="/api/v1/docs/">
        <BookOpen />
        API reference
      </a>
      {account.is_staff && (
        <a href="/admin/">
          <Shield />
          Admin
        </a>
      )}
      <button onClick={() => signOut.mutate()}>
        <LogOut />
        Sign out
      </button>
    </Menu>
  );
}
