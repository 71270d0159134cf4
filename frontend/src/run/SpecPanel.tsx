import { memo } from "react";
import { stringify } from "yaml";

import type { Run } from "../api/types";

export const SpecPanel = memo(function SpecPanel({ spec }: { spec: Run["spec"] }) {
  return (
    <details className="card spec">
      <summary>
        Spec <small>with every default filled in</small>
      </summary>
      <pre>{stringify(spec)}</pre>
    </details>
  );
});
