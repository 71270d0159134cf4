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
          <th scope="col" title="Steps in those rows. A row can be a whole sequence.">
            Tokens
          </th>
          <th scope="col" className="bar wide-only" title="Tokens, against the heaviest rank">
            Load
          </th>
          <th scope="col" title="The share of the time spent in calls">
            Busy
          </th>
          <th scope="col" className="wide-only" aria-label="Busy, against waiting" />
          <th scope="col">Waiting</th>
        </tr>
      </thead>
      <tbody>
        {loads.map((load) => (
          <tr key={load.rank}>
            <th scope="row">{load.rank}</th>
            <td>{formatTotal(load.rows)}</td>
            <td className={load.padding ? "padded" : "muted"}>{formatTotal(load.padding)}</td>
            <td>{formatTotal(load.tokens)}</td>
            <td className="bar wide-only">
              <Meter label="Load" share={load.tokens / (mostTokens || 1)} />
            </td>
            <td title={formatDuration(load.busy_seconds)}>{formatShare(busyShare(load))}</td>
            <td className="bar wide-only">
              <Meter label="Busy, against waiting" share={busyShare(load)} status="succeeded" />
            </td>
            <td title={formatDuration(load.waiting_seconds)}>{formatShare(1 - busyShare(load))}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
