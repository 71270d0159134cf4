import { useNewestSamples } from "../api/queries";
import type { Run, SampleGroup } from "../api/types";
import { formatNumber } from "../format";

export function SamplesPanel({ run }: { run: Run }) {
  const samples = useNewestSamples(run).data;
  if (!samples) return null;
  return (
    <section className="samples" aria-label="Samples">
      <h2>
        Samples <small>from report {samples.seq}</small>
      </h2>
      <div className="card">
        <table>
          <thead>
            <tr>
              <th scope="col">Prompt</th>
              <th scope="col">Completion</th>
              <th scope="col" className="number">
                Reward
              </th>
              <th scope="col" className="number">
                Advantage
              </th>
            </tr>
          </thead>
          {samples.groups.map((group, index) => (
            <GroupRows key={index} group={group} />
          ))}
        </table>
      </div>
    </section>
  );
}

function GroupRows({ group }: { group: SampleGroup }) {
  return (
    <tbody>
      {group.completions.map((completion, index) => (
        <tr key={index}>
          {index === 0 && (
            <th scope="rowgroup" rowSpan={group.completions.length}>
              {group.held_out && <small>Held out</small>}
              <pre>{group.prompt}</pre>
            </th>
          )}
          <td>
            <pre>{completion}</pre>
          </td>
          <td className="number">{formatNumber(group.rewards[index])}</td>
          <td className="number">{formatNumber(group.held_out ? null : group.advantages[index])}</td>
        </tr>
      ))}
    </tbody>
  );
}
