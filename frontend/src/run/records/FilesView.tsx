import "./records.css";

import { Pending } from "../../components/Pending";
import type { LiveRun } from "../live/liveRun";
import { useFiles } from "../queries";
import { Checkpoints } from "./Checkpoints";
import { Exports } from "./Exports";
import { FileList } from "./FileList";

export function FilesView({ run }: LiveRun) {
  const folder = useFiles(run);
  if (!folder.data) return <Pending query={folder} />;
  const { checkpoints, files } = folder.data;
  return (
    <div className="run-records">
      <div className="stack">
        <Checkpoints run={run} checkpoints={checkpoints} />
        <Exports run={run} hasPolicy={checkpoints.length > 0} />
      </div>
      <FileList run={run} files={files} />
    </div>
  );
}
