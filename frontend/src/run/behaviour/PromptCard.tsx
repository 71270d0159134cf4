import { max, mean } from "d3-array";
import type { CSSProperties } from "react";

import type { SampleGroup } from "../../api/types";
import { formatNumber } from "../../format";
import { Figure } from "../Figure";
import { Scroller } from "../Scroller";

const signed = (value: number | null) =>
  value === null ? formatNumber(null) : `${value > 0 ? "+" : ""}${value.toFixed(2)}`;

/** A prompt with its completions side by side, the best first. */
export function PromptCard({ group }: { group: SampleGroup }) {
  const { prompt, completions, rewards, advantages, held_out } = group;
  const order = [...completions.keys()].sort(
    (one, other) => (rewards[other] ?? -Infinity) - (rewards[one] ?? -Infinity) || 0,
  );
  const strongest = max(advantages, (advantage) => Math.abs(advantage ?? 0)) ?? 0;
  return (
    <article className="card prompt-card">
      <header>
        <Scroller label="Prompt">
          <pre>{prompt}</pre>
        </Scroller>
        {!held_out && (
          <p>
            {strongest === 0 && <span className="tag">Equal rewards: nothing to learn</span>}
            <small>Mean reward</small> <b>{formatNumber(mean(rewards))}</b>
          </p>
        )}
      </header>
      <ol>
        {order.map((at) => {
          const advantage = held_out ? 0 : (advantages[at] ?? 0);
          const strength = { "--strength": Math.abs(advantage) / (strongest || 1) } as CSSProperties;
          return (
            <li key={at} data-sign={Math.sign(advantage)} style={strength}>
              <Scroller label="Completion">
                {completions[at]!.trim() ? <pre>{completions[at]}</pre> : <small>Nothing written</small>}
              </Scroller>
              <dl>
                <Figure label="Reward" value={formatNumber(rewards[at])} />
                {!held_out && <Figure label="Advantage" value={signed(advantages[at] ?? null)} />}
              </dl>
            </li>
          );
        })}
      </ol>
    </article>
  );
}
