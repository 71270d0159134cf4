import { CircleAlert, CircleCheck, X } from "lucide-react";
import { useSyncExternalStore } from "react";

import { dismiss, toasts } from "../components/toast";

export function Toasts() {
  const shown = useSyncExternalStore(toasts.subscribe, toasts.get);
  return (
    <section className="toasts" aria-label="Notifications" aria-live="polite">
      {shown.map(({ id, text, failed }) => (
        <div key={id} className={failed ? "toast failure" : "toast success"}>
          {failed ? <CircleAlert /> : <CircleCheck />}
          {text}
          <button className="muted" aria-label="Dismiss" onClick={() => dismiss(id)}>
            <X />
          </button>
        </div>
      ))}
    </section>
  );
}
