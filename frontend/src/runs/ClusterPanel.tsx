import { Link } from "wouter";

import { Meter } from "../components/Meter";
import { formatBytes, formatNumber } from "../format";
import { useCluster } from "./queries";

export function ClusterPanel() {
  const cluster = useCluster().data;
  return (
    <section className="card cluster" aria-label="Cluster" aria-busy={!cluster}>
      {cluster && (
        <>
          <div className="gauge">
            <h2>Runs</h2>
            <p>
              <b>{cluster.running}</b> running
            </p>
            <small>{cluster.queued === 0 ? "Nothing is waiting" : `${cluster.queued} waiting`}</small>
          </div>
          <Gauge name="CPUs" used={cluster.used_cpus} total={cluster.cpus} format={formatNumber} />
          <Gauge name="GPUs" used={cluster.used_gpus} total={cluster.gpus} format={formatNumber} />
          <Gauge name="Memory" used={cluster.used_memory} total={cluster.memory} format={formatBytes} />
          {!cluster.up && (
            <p className="queue problem" role="alert">
              The cluster is not answering, so no run can start. Queued runs keep their places.
            </p>
          )}
          {cluster.queue.length > 0 && (
            <details className="queue">
              <summary>
                <b>Queue</b> <span className="muted">{cluster.queue[0]!.reason}</span>
              </summary>
              <ol>
                {cluster.queue.map(({ id, name, priority, reason }) => (
                  <li key={id}>
                    <Link href={`/runs/${id}`}>{name}</Link>{" "}
                    {priority !== 0 && <span className="tag">priority {priority}</span>} <small>{reason}</small>
                  </li>
                ))}
              </ol>
            </details>
          )}
        </>
      )}
    </section>
  );
}

function Gauge(props: { name: string; used: number; total: number; format: (amount: number) => string }) {
  const { name, used, total, format } = props;
  return (
    <div className="gauge">
      <h2>{name}</h2>
      {total > 0 ? (
        <p>
          <b>{format(used)}</b> of {format(total)} <span className="wide-only">reserved</span>
        </p>
      ) : (
        <p>
          <b className="muted">None</b>
        </p>
      )}
      <Meter label={`${name} reserved`} share={total > 0 ? used / total : 0} />
    </div>
  );
}
