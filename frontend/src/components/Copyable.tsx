import { Copy } from "lucide-react";

import { Button } from "./Button";
import { toast } from "./toast";

export function Copyable({ text }: { text: string }) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."), toast);
  return (
    <div className="copyable">
      <code>{text}</code>
      {/* Browsers give no clipboard to a page in plain HTTP from another machine. */}
      {isSecureContext && <Button variant="quiet" small icon={Copy} label="Copy" onClick={copy} />}
    </div>
  );
}
