import type { Example } from "../api/types";

interface Props {
  examples: Example[];
  text: string;
  onPick: (text: string) => void;
}

export function ExamplePicker({ examples, text, onPick }: Props) {
  return (
    <div className="examples" role="group" aria-label="Examples">
      {examples.map((example) => (
        <button
          key={example.name}
          type="button"
          className="card"
          aria-pressed={example.text === text}
          onClick={() => onPick(example.text)}
        >
          <b>{example.name}</b>
          <span>{example.description}</span>
        </button>
      ))}
    </div>
  );
}
