import { FolderOpen } from "lucide-react";
import { useRef } from "react";

import { Button } from "../components/Button";
import { readTextFile } from "./textFiles";

interface Props {
  onOpen: (text: string, name: string) => void;
  onError: (error: Error) => void;
}

export function OpenFileButton({ onOpen, onError }: Props) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button variant="quiet" small icon={FolderOpen} onClick={() => input.current!.click()}>
        Open a file
      </Button>
      <input
        ref={input}
        type="file"
        accept=".yaml,.yml,.json"
        hidden
        onChange={(event) => {
          const file = event.target.files?.[0];
          if (file) readTextFile(file).then((text) => onOpen(text, file.name), onError);
          event.target.value = "";
        }}
      />
    </>
  );
}
