import { ChevronsRight, Copy, Ellipsis, GitFork } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";

import { useAccount } from "../api/queries";
import { maySubmit, type RunSummary } from "../api/types";
import { Button } from "../components/Button";
import { Menu } from "../components/Menu";
import { ExtendDialog } from "./ExtendDialog";
import { ForkDialog } from "./ForkDialog";
import { useVerbs } from "./useVerbs";
import { CANCEL, DELETE, PAUSE, RESUME, targetsOf, type Verb } from "./verbs";

/** All that this account may do to one run, for the head of its page. */
export function RunActions({ run }: { run: RunSummary }) {
  const [, navigate] = useLocation();
  const [open, setOpen] = useState<"fork" | "extend">();
  const { start, confirmation, busy } = useVerbs((verb) => verb === DELETE && navigate("/"));
  const offered = (verb: Verb) => targetsOf(verb, [run]).length > 0;
  const close = () => setOpen(undefined);
  if (!maySubmit(useAccount().data)) return null;
  return (
    <div className="actions" role="group" aria-label="Run actions">
      {[PAUSE, RESUME, CANCEL].filter(offered).map((verb) => (
        <Button key={verb.label} icon={verb.icon} disabled={busy} onClick={() => start(verb, [run])}>
          {verb.label}
        </Button>
      ))}
      {run.may_change && run.status === "succeeded" && (
        <Button icon={ChevronsRight} onClick={() => setOpen("extend")}>
          Train further
        </Button>
      )}
      <Button icon={GitFork} onClick={() => setOpen("fork")}>
        Fork
      </Button>
      <Menu icon={Ellipsis} label="More actions">
        <Link href={`/new?clone=${run.id}`}>
          <Copy />
          Clone this run
        </Link>
        {offered(DELETE) && (
          <button className="danger" onClick={() => start(DELETE, [run])}>
            <DELETE.icon />
            Delete
          </button>
        )}
      </Menu>
      {confirmation}
      {open === "fork" && <ForkDialog run={run} onClose={close} />}
      {open === "extend" && <ExtendDialog run={run} onClose={close} />}
    </div>
  );
}
