import "./behaviour.css";

import { isLanguage } from "../../terms";
import type { LiveRun } from "../live/liveRun";
import { Completions } from "./Completions";
import { Videos } from "./Videos";

export function BehaviourView(live: LiveRun) {
  return isLanguage(live.run.algorithm) ? <Completions {...live} /> : <Videos run={live.run} />;
}
