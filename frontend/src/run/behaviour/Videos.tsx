import { Clapperboard, Play } from "lucide-react";
import { useRef } from "react";

import type { Run } from "../../api/types";
import { Button } from "../../components/Button";
import { Pending } from "../../components/Pending";
import { Placard } from "../../components/Placard";
import { useVideos } from "../queries";
import { play, VideoCard } from "./VideoCard";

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
      play(video);
    }
  }

  return (
    <section className="stack" aria-label="Videos">
      <header className="view-header">
        <div>
          <h2>The policy across training</h2>
          <p>One greedy episode at each stage, all from the same start. At rest, each shows how it ended. {reason}</p>
        </div>
        <Button icon={Play} onClick={playAll}>
          Play all
        </Button>
      </header>
      <div className="videos" ref={grid}>
        {results.map((video) => (
          <VideoCard key={video.url} video={video} />
        ))}
        {pending > 0 && (
          <p className="filming" role="status">
            Filming {pending} more…
          </p>
        )}
      </div>
    </section>
  );
}
