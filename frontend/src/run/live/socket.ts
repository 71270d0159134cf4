import type { SocketMessage } from "../../api/types";

// Drawing takes CPU from a run on the same machine, so messages are handed over in batches.
const BATCH_MS = 500;
const RETRY_MS = { first: 500, longest: 5000 };
/** The close codes after which there is no use in trying again. */
const FINAL: Record<number, Connection> = { 4401: "signed out", 4404: "deleted" };

export type Connection = "open" | "lost" | "signed out" | "deleted";

interface Listener {
  onMessages(messages: SocketMessage[]): void;
  onConnection(state: Connection): void;
}

/** Follows a run from a cursor, and goes on from the same place after a drop. Returns how to stop. */
export function followRun(id: number, from: { seq: number; epoch: number }, listener: Listener): () => void {
  let { seq, epoch } = from;
  let socket: WebSocket;
  let batch: SocketMessage[] = [];
  let batchTimer: number | undefined;
  let retryTimer: number | undefined;
  let retryMs = RETRY_MS.first;

  function connect() {
    socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/runs/${id}/?after=${seq}&epoch=${epoch}`);
    socket.onmessage = (event) => receive(JSON.parse(event.data));
    socket.onopen = () => listener.onConnection("open");
    socket.onclose = ({ code }) => {
      listener.onConnection(FINAL[code] ?? "lost");
      if (code in FINAL) return;
      retryTimer = setTimeout(connect, retryMs);
      retryMs = Math.min(2 * retryMs, RETRY_MS.longest);
    };
  }

  function receive(message: SocketMessage) {
    retryMs = RETRY_MS.first;
    batch.push(message);
    if (message.type === "reports") seq = message.reports.at(-1)!.seq;
    if (message.type === "rewind") ({ after: seq, epoch } = message);
    if (message.type === "status") {
      epoch = message.run.epoch;
      flush();
    } else {
      batchTimer ??= setTimeout(flush, BATCH_MS);
    }
  }

  function flush() {
    clearTimeout(batchTimer);
    batchTimer = undefined;
    listener.onMessages(batch);
    batch = [];
  }

  connect();
  return () => {
    clearTimeout(batchTimer);
    clearTimeout(retryTimer);
    socket.onclose = socket.onmessage = null;
    // Closing a socket that is still opening would put a warning on the console.
    if (socket.readyState === WebSocket.CONNECTING) socket.onopen = () => socket.close();
    else socket.close();
  };
}
