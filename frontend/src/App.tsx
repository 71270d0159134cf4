import { lazy, Suspense, useEffect } from "react";
import { Route, Switch, useLocation } from "wouter";

import { AccountPage } from "./account/AccountPage";
import { SignInPage } from "./account/SignInPage";

import { useAccount } from "./api/queries";
import { ComparePage } from "./compare/ComparePage";
import { Loading, NotFound, Pending } from "./components/Pending";
import { CrashGuard } from "./frame/CrashGuard";
import { OfflineBanner } from "./frame/OfflineBanner";
import { Toasts } from "./frame/Toasts";
import { TopBar } from "./frame/TopBar";
import { RunPage } from "./run/RunPage";
import { RunListPage } from "./runs/RunListPage";

// Only this page needs the YAML editor, which is as large as all the rest.
const SubmitPage = lazy(() => import("./submit/SubmitPage"));

export function App() {
  const account = useAccount();

  return (
    <>
      <TopBar account={account.data ?? undefined} />
      <OfflineBanner />
      <main id="main" tabIndex={-1}>
        {account.data === null ? <SignInPage /> : account.data ? <Pages /> : <Pending query={account} />}
      </main>
      <Toasts />
    </>
  );
}

function Pages() {
  const [path] = useLocation();
  const page = path.split("/", 3).join("/"); // A run's tabs are one page.
  useEffect(() => void scrollTo(0, 0), [page]);
  return (
    <CrashGuard key={page}>
      <Suspense fallback={<Loading />}>
        <Switch>
          <Route path="/" component={RunListPage} />
          <Route path="/compare" component={ComparePage} />
          <Route path="/account" component={AccountPage} />
          <Route path="/new" component={SubmitPage} />
          <Route path="/runs/:id/:tab?">{({ id, tab }) => <RunPage id={Number(id)} tab={tab} />}</Route>
          <Route>
            <NotFound reason="The dashboard has no such page." />
          </Route>
        </Switch>
      </Suspense>
    </CrashGuard>
  );
}
