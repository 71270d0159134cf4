import { Route, Switch } from "wouter";

import { ApiError } from "./api/client";
import { useAccount } from "./api/queries";
import { Pending } from "./components/Pending";
import { SignedOut } from "./components/SignedOut";
import { TopBar } from "./components/TopBar";
import { RunPage } from "./run/RunPage";
import { RunListPage } from "./runs/RunListPage";
import { SubmitPage } from "./submit/SubmitPage";

export function App() {
  const account = useAccount();
  const signedOut = account.error instanceof ApiError && account.error.status === 401;
  return (
    <>
      <TopBar account={signedOut ? undefined : account.data} />
      <main>{signedOut ? <SignedOut /> : account.data ? <Pages /> : <Pending query={account} />}</main>
    </>
  );
}

function Pages() {
  return (
    <Switch>
      <Route path="/new" component={SubmitPage} />
      <Route path="/runs/:id">{({ id }) => <RunPage key={id} id={Number(id)} />}</Route>
      <Route component={RunListPage} />
    </Switch>
  );
}
