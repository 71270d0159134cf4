import "./records.css";

import { ScrollText } from "lucide-react";
import { useLayoutEffect, useRef } from "react";

import { Pending } from "../../components/Pending";
import { Placard } from "../../components/Placard";
import { useUrlState } from "../../useUrlState";
import type { LiveRun } from "../live/liveRun";
import { useLog } from "../queries";
import { Scroller } from "../Scroller";

// oxlint-disable-next-line no-control-regex
const TERMINAL_CODES = /\x1b\[[\d;?]*[A-Za-z]/g;

/** The lines as a terminal would leave them: without colour codes, and with only the last state of a progress bar. */
const linesOf = (text: string) =>
  text
    .replace(TERMINAL_CODES, "")
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "");

export function LogView({ run }: LiveRun) {
  const log = useLog(run);
  const [search, setSearch] = useUrlState("find", "");
  const box = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  const lines = linesOf(log.data?.text ?? "").filter((line) => line.toLowerCase().includes(search.toLowerCase()));
  const text = lines.join("\n");

  useLayoutEffect(() => {
    if (atEnd.current && text) box.current!.scrollTop = box.current!.scrollHeight;
  }, [text]);

  if (!log.data) return <Pending query={log} />;
  if (!log.data.text) {
    return (
      <Placard title="Nothing printed" icon={ScrollText}>
        <p>Whatever the trainer, the env or your own code prints appears here.</p>
      </Placard>
    );
  }
  return (
    <section className="card run-log">
      <header className="card-header">
        <h2>Output {log.data.cut && <small>Only the end is shown. More is under Files, in log/.</small>}</h2>
        <input
          className="input"
          type="search"
          aria-label="Find lines"
          placeholder="Find lines"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
      </header>
      <Scroller
        label="Log"
        ref={box}
        onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
          atEnd.current = scrollHeight - scrollTop - clientHeight < 20;
        }}
      >
        {text ? <pre>{text}</pre> : <p className="muted">No line has “{search}” in it.</p>}
      </Scroller>
    </section>
  );
}
