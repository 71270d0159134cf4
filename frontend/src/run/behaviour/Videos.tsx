import { Clapperboard, Play } from "lucide-react";
import { useRef } from "react";

import type { Run } from "../../api/types";
import { Button } from "../../components/Button";
import { Pending } from "../../components/Pending";
import { Placard } from "../../components/Placard";
import { formatCount, formatNumber } from "../../format";
import { useVideos } from "../queries";

export function Videos({ run }: { run: Run }) {
  const videos = useVideos(run);
  const grid = useRef<HTMLDivElement>(null);
  if (!videos.data) return <Pending query={videos} />;
  const { results, pending, reason } = videos.data;
  if (results.length === 0) {
    return (
      <Placard title={pending ? "Filming the first episode…" : "No videos"} icon={Clapperboard}>
        <p>{reason || "Episodes are filmed apart from training, so the run does not wait for them."}</p>
      </Placard>
    );
  }

  function playAll() {
    for (const video of grid.current!.querySelectorAll("video")) {
      video.currentTime = 0;
      video.play().catch(() => {}); // The user paused it first, or left.
    }
  }

  return (
    <section className="stack" aria-label="Videos">
      <header className="view-header">
        <div>
          <h2>The policy across training</h2>
          <p>One greedy episode at each stage, all from the same start. {reason}</p>
        </div>
        <Button icon={Play} onClick={playAll}>
          Play all
        </Button>
      </header>
      <div className="videos" ref={grid}>
        {results.map(({ url, env_steps, episode_return, episode_length }) => {
          const title = env_steps ? `After ${formatCount(env_steps)} steps` : "Untrained";
          return (
            <figure key={url} className="card">
              <video src={url} aria-label={title} controls muted playsInline preload="metadata" />
              <figcaption>
                <h3>{title}</h3>
                <small>Lasts {formatCount(episode_length)} steps</small>
                <p>
                  <small>Return</small> <b>{formatNumber(episode_return)}</b>
                </p>
              </figcaption>
            </figure>
          );
        })}
        {pending > 0 && (
          <p className="filming" role="status">
            Filming {pending} more…
          </p>
        )}
      </div>
    </section>
  );
}
