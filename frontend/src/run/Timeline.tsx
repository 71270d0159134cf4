import { ChevronLeft, ChevronRight } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";

import { Button } from "../components/Button";

// Each move is a request, and a change of the URL, which browsers allow only so often.
const MOVE_EVERY_MS = 120;

interface Props {
  label: string;
  /** How many moments there are. The last is the newest. */
  count: number;
  /** The moment on show, or null to follow the newest. */
  at: number | null;
  /** That moment in words. */
  text: string;
  live: boolean;
  onChange: (at: number | null) => void;
}

/** A slider back through the run. */
export function Timeline({ label, count, at, text, live, onChange }: Props) {
  const last = Math.max(0, count - 1);
  const [dragged, setDragged] = useState<number>();
  const shown = dragged ?? at ?? last;
  const move = (to: number) => onChange(to >= last ? null : Math.max(0, to));
  const dragging = dragged !== undefined;
  const follow = useEffectEvent(() => {
    move(shown);
    setDragged(undefined);
  });

  useEffect(() => {
    const timer = dragging ? setTimeout(follow, MOVE_EVERY_MS) : undefined;
    return () => clearTimeout(timer);
  }, [dragging]);

  return (
    <div className="card timeline">
      <b>{text}</b>
      <Button variant="quiet" small icon={ChevronLeft} label="Earlier" onClick={() => move(shown - 1)} />
      <input
        type="range"
        aria-label={label}
        aria-valuetext={text}
        max={last}
        value={shown}
        onChange={(event) => setDragged(event.target.valueAsNumber)}
      />
      <Button variant="quiet" small icon={ChevronRight} label="Later" onClick={() => move(shown + 1)} />
      <Button small aria-pressed={at === null} onClick={() => onChange(null)}>
        {live ? "Live" : "Newest"}
      </Button>
    </div>
  );
}
