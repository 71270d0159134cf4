import "./submit.css";

import { Lock } from "lucide-react";

import { useAccount, useCatalog } from "../api/queries";
import { type Catalog, maySubmit } from "../api/types";
import { Pending } from "../components/Pending";
import { Placard } from "../components/Placard";
import { useUrlState } from "../useUrlState";
import { cloneOf } from "./cloning";
import { ExperimentForm } from "./ExperimentForm";
import { useRunToClone } from "./queries";

export default function SubmitPage() {
  const catalog = useCatalog();
  const [clone] = useUrlState("clone", "");
  if (!maySubmit(useAccount().data)) {
    return (
      <Placard title="This account can only view runs" icon={Lock}>
        <p>An admin can make it a member, which may submit.</p>
      </Placard>
    );
  }
  if (!catalog.data) return <Pending query={catalog} />;
  return clone ? (
    <Clone key={clone} id={Number(clone)} catalog={catalog.data} />
  ) : (
    <ExperimentForm catalog={catalog.data} />
  );
}

function Clone({ id, catalog }: { id: number; catalog: Catalog }) {
  const run = useRunToClone(id);
  const [changes] = useUrlState("changes", "");
  if (!run.data) return <Pending query={run} />;
  return <ExperimentForm catalog={catalog} clone={{ id, text: cloneOf(run.data, catalog, changes) }} />;
}
