import type { Comparison } from "../api/types";
import { Swatch } from "../charts/Legend";
import { formatSetting } from "../settings";

export function Differences({ comparison: { groups, differences } }: { comparison: Comparison }) {
  return (
    <section className="card differences">
      <header className="card-header">
        <div>
          <h2>Differences</h2>
          <p>Every other setting is the same in all of these.</p>
        </div>
      </header>
      <div className="scroller" role="region" aria-label="Differences" tabIndex={0}>
        <table className="table">
          <thead>
            <tr>
              <th>Key</th>
              {groups.map(({ label, runs }, index) => (
                <th key={runs[0]}>
                  <Swatch index={index} /> {label}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {differences.map(({ key, values }) => (
              <tr key={key}>
                <th scope="row">
                  <code>{key}</code>
                </th>
                {values.map((value, at) => (
                  <td key={at}>
                    {value === null ? <span className="muted">–</span> : <code>{formatSetting(value)}</code>}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
