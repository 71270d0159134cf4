import { useState } from "react";

import { Dialog } from "../components/Dialog";
import { Pending } from "../components/Pending";
import { StatusBadge } from "../components/StatusBadge";
import { formatRuns } from "../format";
import { useRuns } from "../runs/queries";
import { SearchBox } from "../runs/SearchBox";
import { useDebounced } from "../useDebounced";

interface Props {
  chosen: number[];
  onChoose: (ids: number[]) => void;
  onClose: () => void;
}

export function RunPicker({ chosen, onChoose, onClose }: Props) {
  const [ids, setIds] = useState(chosen);
  const [search, setSearch] = useState("");
  const list = useRuns({ search: useDebounced(search, 150) });
  const runs = list.data?.pages[0]?.results;
  const toggle = (id: number) => setIds(ids.includes(id) ? ids.filter((other) => other !== id) : [...ids, id]);
  return (
    <Dialog
      title="Choose runs"
      wide
      onClose={onClose}
      action={{ label: `Compare ${formatRuns(ids.length)}`, run: () => onChoose(ids) }}
    >
      <SearchBox value={search} onChange={setSearch} />
      <div className="picker">
        {runs?.map((run) => (
          <label key={run.id}>
            <input type="checkbox" checked={ids.includes(run.id)} onChange={() => toggle(run.id)} />
            <span>
              {run.name} <small>#{run.id}</small>
            </span>
            <StatusBadge run={run} />
          </label>
        )) ?? <Pending query={list} />}
        {runs?.length === 0 && <p className="muted">No run matches.</p>}
        {list.hasNextPage && <p className="muted">These are the newest. Search to find older runs.</p>}
      </div>
    </Dialog>
  );
}
