import { Search } from "lucide-react";
import { useEffect, useRef } from "react";

/** The / key comes here from anywhere but another field. */
export function SearchBox({ value, onChange }: { value: string; onChange: (text: string) => void }) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    function jump(event: KeyboardEvent) {
      if (event.key !== "/" || (event.target as Element).matches("input:not([type=checkbox]), textarea")) return;
      event.preventDefault();
      input.current!.focus();
    }
    addEventListener("keydown", jump);
    return () => removeEventListener("keydown", jump);
  }, []);
  return (
    <div className="search">
      <Search />
      <input
        ref={input}
        className="input"
        type="search"
        aria-label="Search runs"
        aria-keyshortcuts="/"
        placeholder="Search names, envs, tags and notes"
        maxLength={200}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
      {!value && <kbd aria-hidden>/</kbd>}
    </div>
  );
}
