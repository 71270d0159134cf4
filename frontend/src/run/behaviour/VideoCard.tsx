import { Pause, Play } from "lucide-react";
import { useRef, useState } from "react";

import type { Video } from "../../api/types";
import { Button } from "../../components/Button";
import { formatCount, formatNumber } from "../../format";

/** Playing fails only if the user pauses or leaves first, or with an error that the player reports too. */
export const play = (player: HTMLVideoElement) => void player.play().catch(() => {});

/** One episode. At rest it shows its last frame, because all of them begin alike. */
export function VideoCard({ video: { url, env_steps, episode_return, episode_length } }: { video: Video }) {
  const player = useRef<HTMLVideoElement>(null);
  const [playing, setPlaying] = useState(false);
  const [pointed, setPointed] = useState(false);
  const [broken, setBroken] = useState(false);
  const title = `After ${formatCount(env_steps)} steps`;
  return (
    <figure className="card" aria-label={title}>
      <video
        ref={player}
        src={url}
        controls={pointed}
        muted
        playsInline
        preload="metadata"
        onLoadedMetadata={({ currentTarget: video }) => video.paused && (video.currentTime = video.duration)}
        onPlay={() => setPlaying(true)}
        onPause={() => setPlaying(false)}
        onError={() => setBroken(true)}
        onPointerEnter={() => setPointed(true)}
        onPointerLeave={({ pointerType }) => setPointed(pointerType === "touch")}
      />
      <figcaption>
        <Button
          icon={playing ? Pause : Play}
          label={playing ? "Pause the video" : "Play the video"}
          disabled={broken}
          onClick={() => (playing ? player.current!.pause() : play(player.current!))}
        />
        <div>
          <h3>{title}</h3>
          <small>
            {broken ? "This video could not be loaded" : `The episode lasts ${formatCount(episode_length)} steps`}
          </small>
        </div>
        <p>
          <small>Return</small> <b>{formatNumber(episode_return)}</b>
        </p>
      </figcaption>
    </figure>
  );
}
