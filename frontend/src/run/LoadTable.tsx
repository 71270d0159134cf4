import { Meter } from "../components/Meter";
import { formatCount, formatDuration, formatNumber, formatShare } from "../format";
import { busyShare, type Load } from "./workers";

// Ranks often differ by a few rows, which "12.3k" would hide.
const formatTotal = (total: number) => (total < 1e7 ? formatCount(total) : formatNumber(total));

export function LoadTable({ loads, mostTokens }: { loads: Load[]; mostTokens: number }) {
  return (
    <table>
      <thead>
        <tr>
          <th scope="col">Rank</th>
          <th scope="col" title="Rows learnt from, or env steps taken">
            Rows
          </th>
          <th scope="col" title="Rows given only to fill up the rank's share">
            Padding
          </th>
          <th scope="col" colSpan={2} title="Steps in those rows. A row can be a whole sequence.">
            Tokens
          </th>
          <th scope="col" colSpan={2} title="The bar is filled for the time spent in calls, and empty for waiting">
            Busy, against waiting
          </th>
        </tr>
      </thead>
      <tbody>
        {loads.map((load) => (
          <tr key={load.rank}>
            <th scope="row">{load.rank}</th>
            <td>{formatTotal(load.rows)}</td>
            <td className={load.padding ? "padded" : "muted"}>{formatTotal(load.padding)}</td>
            <td>{formatTotal(load.tokens)}</td>
            <td className="bar">
              <Meter label="Tokens, against the heaviest rank" share={load.tokens / (mostTokens || 1)} />
            </td>
            <td>{formatShare(busyShare(load))}</td>
            <td
              className="bar"
              title={`Busy for ${formatDuration(load.busy_seconds)}, waiting for ${formatDuration(load.waiting_seconds)}`}
            >
              <Meter label="Busy, against waiting" share={busyShare(load)} status="succeeded" />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
