import type { BufferStats } from "../../api/types";
import { Meter } from "../../components/Meter";
import { formatCount, formatNumber } from "../../format";
import { Scroller } from "../Scroller";

export function TopRows({ rows }: { rows: BufferStats["top_rows"] }) {
  if (rows.length === 0) return null;
  const columns = Object.keys(rows[0]!.columns);
  return (
    <section className="card top-rows">
      <header className="card-header">
        <h2>Rows with the highest priority</h2>
        <p>What the learner finds most surprising.</p>
      </header>
      <Scroller label="Rows with the highest priority">
        <table className="table">
          <thead>
            <tr>
              <th scope="col">Priority</th>
              <th scope="col" className="number">
                Age
              </th>
              <th scope="col" className="number">
                Draws
              </th>
              {columns.map((column) => (
                <th scope="col" key={column}>
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, place) => (
              <tr key={place}>
                <th scope="row">
                  {formatNumber(row.priority)}
                  <Meter label="Against the highest" share={row.priority / rows[0]!.priority} />
                </th>
                <td className="number">{formatCount(row.age)}</td>
                <td className="number">{formatCount(row.use_count)}</td>
                {columns.map((column) => (
                  <td key={column}>
                    <code>{row.columns[column]}</code>
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scroller>
    </section>
  );
}
