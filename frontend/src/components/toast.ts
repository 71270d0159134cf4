import { createStore } from "../store";

export interface Toast {
  id: number;
  text: string;
  failed: boolean;
}

export const toasts = createStore<Toast[]>([]);
let count = 0;

export const dismiss = (id: number) => toasts.set(toasts.get().filter((one) => one.id !== id));

/** Says briefly what has happened. An error stays longer. */
export function toast(message: string | Error) {
  const failed = message instanceof Error;
  const id = ++count;
  toasts.set([...toasts.get().slice(-3), { id, text: failed ? message.message : message, failed }]);
  setTimeout(() => dismiss(id), failed ? 15_000 : 4000);
}
