import { Download } from "lucide-react";
import { useState } from "react";

import type { Run } from "../../api/types";
import { Button } from "../../components/Button";
import { Segmented } from "../../components/Segmented";
import { isLanguage } from "../../terms";
import { useExport } from "../queries";

const KINDS = { onnx: "ONNX", pt2: "torch.export" } as const;

export function Exports({ run, hasPolicy }: { run: Run; hasPolicy: boolean }) {
  const exporting = useExport(run);
  const [which, setWhich] = useState<"newest" | "best">("newest");
  return (
    <section className="card run-exports" aria-label="Export">
      <h2>Export</h2>
      {!isLanguage(run.algorithm) && (
        <div>
          <h3>The policy</h3>
          <p>Observations in and greedy actions out, to run without Paceline. The first export takes some seconds.</p>
          <div className="actions">
            <Segmented
              label="Policy to export"
              options={{ newest: "Newest", best: "Best" }}
              value={which}
              onChange={setWhich}
            />
            {(["onnx", "pt2"] as const).map((kind) => (
              <Button
                key={kind}
                icon={Download}
                disabled={!hasPolicy || exporting.isPending}
                onClick={() => exporting.mutate({ kind, best: which === "best" })}
              >
                {exporting.isPending && exporting.variables.kind === kind ? "Exporting…" : KINDS[kind]}
              </Button>
            ))}
          </div>
        </div>
      )}
      <div>
        <h3>The metrics</h3>
        <p>A row for each report, with nothing thinned or smoothed.</p>
        <a className="button" href={`/api/v1/runs/${run.id}/reports.csv`} download>
          <Download /> CSV
        </a>
      </div>
    </section>
  );
}
