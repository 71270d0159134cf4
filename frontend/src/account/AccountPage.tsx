import { useAccount } from "../api/queries";
import { PasswordCard } from "./PasswordCard";
import { TokensCard } from "./TokensCard";

const ROLES = {
  viewer: "A viewer, who can see every run.",
  member: "A member, who can submit runs and change their own.",
  admin: "An admin, who can submit runs and change anybody's.",
};

export function AccountPage() {
  const account = useAccount().data!;
  return (
    <div className="account">
      <title>Account · Paceline</title>
      <header className="page-header">
        <div>
          <h1>{account.username}</h1>
          <p>
            {ROLES[account.role]} {account.may_run_code && "Their own code may run on this server."}
          </p>
        </div>
      </header>
      <div className="stack">
        <PasswordCard account={account} />
        <TokensCard />
      </div>
    </div>
  );
}
