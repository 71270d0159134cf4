import { type ComponentProps, useState } from "react";

interface Props extends Omit<ComponentProps<"input">, "onChange"> {
  value: string;
  onChange: (text: string) => void;
}

/** Shows what is being typed until the focus leaves, though the spec may tidy it: "0, " is the seed 0. */
export function TypedInput({ value, onChange, ...rest }: Props) {
  const [typed, setTyped] = useState<string>();
  return (
    <input
      {...rest}
      value={typed ?? value}
      spellCheck={false}
      autoCapitalize="none"
      autoComplete="off"
      onBlur={() => setTyped(undefined)}
      onChange={(event) => {
        setTyped(event.target.value);
        onChange(event.target.value);
      }}
    />
  );
}
