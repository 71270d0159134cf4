import { Pencil } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";

import { RunActions } from "../actions/RunActions";
import type { Run } from "../api/types";
import { Button } from "../components/Button";
import { StatusBadge } from "../components/StatusBadge";
import { formatAlgorithm } from "../format";
import { formatSetting } from "../settings";
import { EditDialog } from "./EditDialog";

export function RunHeader({ run }: { run: Run }) {
  const [editing, setEditing] = useState(false);
  const point = Object.entries(run.point).map(([key, value]) => `${key} ${formatSetting(value)}`);
  const facts = [`Run ${run.id}`, formatAlgorithm(run.algorithm), run.subject, `seed ${run.seed}`, ...point];
  return (
    <header className="page-header">
      <div>
        <div className="title">
          <h1>{run.name}</h1>
          <div className="standing">
            <span role="status">
              <StatusBadge run={run} />
            </span>
            {run.may_change && (
              <Button
                variant="quiet"
                small
                icon={Pencil}
                label="Edit name, tags and notes"
                onClick={() => setEditing(true)}
              />
            )}
          </div>
        </div>
        <p className="facts">
          <span>{facts.join(" · ")}</span>
          {run.parent !== null && (
            <Link className="link" href={`/runs/${run.parent}`}>
              Forked from run {run.parent}
            </Link>
          )}
          {run.tags.map((tag) => (
            <Link key={tag} className="tag" href={`/?tag=${encodeURIComponent(tag)}`}>
              {tag}
            </Link>
          ))}
        </p>
      </div>
      <RunActions run={run} />
      {run.notes && <p className="notes">{run.notes}</p>}
      {editing && <EditDialog run={run} onClose={() => setEditing(false)} />}
    </header>
  );
}
