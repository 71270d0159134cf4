import { WifiOff } from "lucide-react";

import { useReachable } from "../api/queries";

export function OfflineBanner() {
  if (useReachable()) return null;
  return (
    <p className="offline" role="alert">
      <WifiOff />
      The connection to the server was lost. This page will catch up by itself.
    </p>
  );
}
