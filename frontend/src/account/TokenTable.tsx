import { useState } from "react";

import { Button } from "../components/Button";
import { Dialog } from "../components/Dialog";
import { Pending } from "../components/Pending";
import { formatAge } from "../format";
import { useRevokeToken, useTokens } from "./queries";

export function TokenTable({ onRevoked }: { onRevoked: (id: number) => void }) {
  const query = useTokens();
  const revoke = useRevokeToken();
  const [doomed, setDoomed] = useState<{ id: number; name?: string }>();
  if (!query.data) return <Pending query={query} />;
  const { tokens, loadedAt } = query.data;

  function confirm(id: number) {
    revoke.mutate(id, {
      onSuccess() {
        setDoomed(undefined);
        onRevoked(id);
      },
    });
  }

  return (
    <>
      <table className="table tokens" hidden={tokens.length === 0}>
        <thead>
          <tr>
            <th>Name</th>
            <th className="wide-only">Made</th>
            <th>Last used</th>
            <th>
              <span className="visually-hidden">Actions</span>
            </th>
          </tr>
        </thead>
        <tbody>
          {tokens.map((token) => (
            <tr key={token.id}>
              <th scope="row">{token.name || "Unnamed"}</th>
              <td className="muted wide-only">{formatAge(token.created_at, loadedAt)}</td>
              <td className="muted">{token.last_used_at ? formatAge(token.last_used_at, loadedAt) : "never"}</td>
              <td className="number">
                <Button small onClick={() => setDoomed(token)}>
                  Revoke
                </Button>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {doomed && (
        <Dialog
          title={`Revoke “${doomed.name || "Unnamed"}”?`}
          onClose={() => setDoomed(undefined)}
          closeLabel="Go back"
          error={revoke.error}
          action={{ label: "Yes, revoke", danger: true, disabled: revoke.isPending, run: () => confirm(doomed.id) }}
        >
          <p className="muted">Whatever uses this token loses its access at once.</p>
        </Dialog>
      )}
    </>
  );
}
