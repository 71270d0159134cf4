import { ChartSpline, Download, X } from "lucide-react";
import { Link } from "wouter";

import { useAccount, useCatalog } from "../api/queries";
import { Button } from "../components/Button";
import { formatAlgorithm, formatKey } from "../format";
import { useUrlState } from "../useUrlState";
import { csvUrl, type RunQuery } from "./filters";
import { useTags } from "./queries";
import { SearchBox } from "./SearchBox";

const STATUSES = ["running", "queued", "paused", "succeeded", "failed", "cancelled"];

export function FilterBar({ query }: { query: RunQuery }) {
  const [search, setSearch] = useUrlState("search", "");
  const [owner, setOwner] = useUrlState("owner", "");
  const [experiment, setExperiment] = useUrlState("experiment", "");
  const me = useAccount().data!.username;
  const algorithms = useCatalog().data?.algorithms ?? [];
  const tags = useTags().data?.map(({ name }) => name) ?? [];
  return (
    <div className="filters actions" role="search">
      <SearchBox value={search} onChange={setSearch} />
      <Filter name="status" choices={STATUSES} format={formatKey} />
      <Filter name="algorithm" choices={algorithms} format={formatAlgorithm} />
      <Filter name="tag" choices={tags} format={String} />
      <Button aria-pressed={owner !== ""} onClick={() => setOwner(owner ? "" : me)}>
        {owner && owner !== me ? `By ${owner}` : "Mine"}
      </Button>
      {experiment && (
        <>
          <Button aria-pressed onClick={() => setExperiment("")}>
            Experiment {experiment} <X />
          </Button>
          <Link href={`/compare?experiment=${encodeURIComponent(experiment)}`} className="button">
            <ChartSpline /> Compare these
          </Link>
        </>
      )}
      <a className="button quiet export" href={csvUrl(query)} download>
        <Download /> CSV
      </a>
    </div>
  );
}

function Filter({ name, choices, format }: { name: string; choices: string[]; format: (choice: string) => string }) {
  const [value, setValue] = useUrlState(name, "");
  const offered = [...new Set([...choices, value])].filter(Boolean);
  if (offered.length === 0) return null;
  return (
    <select
      className="input"
      aria-label={formatKey(name)}
      data-set={value !== ""}
      value={value}
      onChange={(event) => setValue(event.target.value)}
    >
      <option value="">Any {name}</option>
      {offered.map((choice) => (
        <option key={choice} value={choice}>
          {format(choice)}
        </option>
      ))}
    </select>
  );
}
