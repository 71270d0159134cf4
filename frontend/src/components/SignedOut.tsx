import { useSearchParams } from "wouter";

import { Placard } from "./Placard";

export function SignedOut() {
  const [search] = useSearchParams();
  return (
    <Placard title={search.get("link") === "spent" ? "That link was used, or has expired" : "You are signed out"}>
      <title>Signed out · Paceline</title>
      <p>Run this on the server, and open the link that it prints.</p>
      <pre>paceline token --link</pre>
    </Placard>
  );
}
