import { MessageSquareText } from "lucide-react";

import { Pending } from "../../components/Pending";
import { Placard } from "../../components/Placard";
import { formatCount } from "../../format";
import type { LiveRun } from "../live/liveRun";
import { convert } from "../live/series";
import { useSamples } from "../queries";
import { Timeline } from "../Timeline";
import { useMoment } from "../useMoment";
import { PromptCard } from "./PromptCard";

export function Completions({ run, curves }: LiveRun) {
  const [asked, setSeq] = useMoment();
  const seq = asked !== undefined && asked < run.seq ? asked : undefined;
  const samples = useSamples(run, seq);
  if (samples.data === undefined) return <Pending query={samples} />;
  if (samples.data === null) {
    return (
      <Placard title="No completions" icon={MessageSquareText}>
        <p>Some of each step's prompts are shown here, with all that the model answered.</p>
      </Placard>
    );
  }
  const { groups } = samples.data;
  const tokens = Math.round(convert(curves, samples.data.seq, "seq", "env_steps"));
  const heldOut = groups.filter((group) => group.held_out);
  const cards = (shown: typeof groups) => shown.map((group, index) => <PromptCard key={index} group={group} />);
  return (
    <section className="stack" aria-label="Samples">
      <Timeline
        label="Step of the run"
        count={run.seq}
        at={seq === undefined ? null : seq - 1}
        text={`After ${formatCount(tokens)} tokens`}
        live={run.status === "running"}
        onChange={(index) => setSeq(index === null ? undefined : index + 1)}
      />
      {cards(groups.filter((group) => !group.held_out))}
      {heldOut.length > 0 && (
        <>
          <header className="view-header">
            <div>
              <h2>Held out</h2>
              <p>Greedy answers to prompts that the model does not train on.</p>
            </div>
          </header>
          <div className="held-out">{cards(heldOut)}</div>
        </>
      )}
    </section>
  );
}
