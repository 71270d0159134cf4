import { Upload, X } from "lucide-react";

import type { Uploads } from "../api/types";
import { Button } from "../components/Button";
import { Field } from "../components/Field";
import { useForm } from "./draft";
import { readValue, removeNode, setNode } from "./specText";

interface Props {
  path: keyof Uploads;
  label: string;
  help?: string;
  accept: string;
  problems: string[];
}

/** Takes files to send with the spec, and names them in it. */
export function FileField({ path, label, help, accept, problems }: Props) {
  const { spec, edit, uploads, setUploads } = useForm();
  const keys = path.split(".");
  const multiple = path === "code";
  const named = readValue(spec, keys, "list").replace("[]", "");
  const missing = named && !uploads[path]?.length;

  function choose(files: File[]) {
    const names = files.map((file) => file.name);
    setUploads({ ...uploads, [path]: files });
    edit((next) =>
      files.length > 0
        ? setNode(next, keys, next.createNode(multiple ? names : names[0], { flow: true }))
        : removeNode(next, keys),
    );
  }

  return (
    <Field
      label={label}
      help={missing ? "The spec names this, so choose it here to upload it." : help}
      problems={problems}
    >
      {(control) => (
        <div className={missing ? "file missing" : "file"}>
          <Upload />
          <span className={named ? undefined : "muted"}>{named || "Choose or drop a file"}</span>
          <input
            {...control}
            type="file"
            title=""
            accept={accept}
            multiple={multiple}
            onChange={(event) => {
              if (event.target.files?.length) choose([...event.target.files]);
              event.target.value = ""; // So that the same file, once mended, can be chosen again.
            }}
          />
          {named && <Button variant="quiet" small icon={X} label={`Remove ${named}`} onClick={() => choose([])} />}
        </div>
      )}
    </Field>
  );
}
