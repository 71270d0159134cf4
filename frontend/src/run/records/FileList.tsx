import { sum } from "d3-array";
import { Download, Folder } from "lucide-react";

import type { Run, RunFile } from "../../api/types";
import { formatBytes } from "../../format";

const topFolder = ({ path }: RunFile) => /^(checkpoints\/)?[^/]+\//.exec(path)?.[0] ?? "";
const sizeOf = (files: RunFile[]) => formatBytes(sum(files, ({ bytes }) => bytes));

export function FileList({ run, files }: { run: Run; files: RunFile[] }) {
  const folders = [...Map.groupBy(files, topFolder)].sort(([one], [other]) => one.localeCompare(other));
  const newest = folders.findLast(([folder]) => folder.startsWith("checkpoints/"))?.[0];
  const links = (folder: string, inside: RunFile[]) =>
    inside.map(({ path, bytes }) => (
      <a key={path} href={`/api/v1/runs/${run.id}/files/${path.split("/").map(encodeURIComponent).join("/")}`} download>
        <Download />
        <code>{path.slice(folder.length)}</code>
        <small>{formatBytes(bytes)}</small>
      </a>
    ));
  return (
    <section className="card run-files" aria-label="Files">
      <header className="card-header">
        <h2>The run's folder</h2>
        <p>{files.length > 0 ? sizeOf(files) : "It is empty."}</p>
      </header>
      {folders.map(([folder, inside]) =>
        folder ? (
          <details key={folder} open={folder === newest}>
            <summary>
              <Folder />
              <code>{folder}</code>
              <small>{sizeOf(inside)}</small>
            </summary>
            {links(folder, inside)}
          </details>
        ) : (
          links(folder, inside)
        ),
      )}
    </section>
  );
}
