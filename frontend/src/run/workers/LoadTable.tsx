import { Meter } from "../../components/Meter";
import { formatCount, formatDuration, formatNumber, formatShare } from "../../format";
import { busyShare, type Load } from "./loads";

// Ranks often differ by a few rows, which "12.3k" would hide.
const formatTotal = (total: number) => (total < 1e7 ? formatCount(total) : formatNumber(total));

function BusyStrip({ shares }: { shares: number[] }) {
  const bars = shares.map((share, at) => `M${at + 0.08} 1v${-share}h0.84V1z`);
  return (
    <svg
      className="busy-strip"
      viewBox={`0 0 ${shares.length || 1} 1`}
      preserveAspectRatio="none"
      role="img"
      aria-label="Busy share in the latest reports"
    >
      <path d={bars.join("")} />
    </svg>
  );
}

interface Props {
  loads: Load[];
  /** Whether these workers are given shares of a batch, which may be padded. */
  padded: boolean;
  recent: (rank: number) => number[];
}

export function LoadTable({ loads, padded, recent }: Props) {
  const sequences = loads.some((load) => load.tokens !== load.rows);
  const time = (seconds: number, share: number) => (
    <td className="number time">
      <small className="wide-only">{formatDuration(seconds)}</small> <span className="share">{formatShare(share)}</span>
    </td>
  );
  return (
    <table className="table">
      <thead>
        <tr>
          <th scope="col">Rank</th>
          <th scope="col" className="number" title="Rows learnt from, or env steps taken">
            {padded || sequences ? "Rows" : "Env steps"}
          </th>
          {padded && (
            <th scope="col" className="number" title="Rows given only to fill up the rank's share">
              Padding
            </th>
          )}
          {sequences && (
            <th scope="col" className="number wide-only" title="Steps in those rows. A row can be a whole sequence.">
              Tokens
            </th>
          )}
          <th scope="col" className="number" title="Time spent in calls">
            Busy
          </th>
          <th scope="col" className="bar wide-only">
            <span className="visually-hidden">Busy, against waiting</span>
          </th>
          <th scope="col" className="number">
            Waiting
          </th>
          <th scope="col" className="bar wide-only">
            Busy, lately
          </th>
        </tr>
      </thead>
      <tbody>
        {loads.map((load) => (
          <tr key={load.rank}>
            <th scope="row">{load.rank}</th>
            <td className="number">{formatTotal(load.rows)}</td>
            {padded && <td className={load.padding ? "number padded" : "number muted"}>{formatTotal(load.padding)}</td>}
            {sequences && <td className="number wide-only">{formatTotal(load.tokens)}</td>}
            {time(load.busy_seconds, busyShare(load))}
            <td className="bar wide-only">
              <Meter label="Busy, against waiting" share={busyShare(load)} />
            </td>
            {time(load.waiting_seconds, 1 - busyShare(load))}
            <td className="bar wide-only">
              <BusyStrip shares={recent(load.rank)} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
