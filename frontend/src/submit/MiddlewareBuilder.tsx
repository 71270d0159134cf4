import { ArrowDown, ArrowUp, Plus, X } from "lucide-react";
import { type Document, isMap } from "yaml";

import { Button } from "../components/Button";
import { formatKey } from "../format";
import { useForm } from "./draft";
import { pathOf, type Setting } from "./formSchema";
import { nameOfStage, newStage, spellOutStages, stagesOf } from "./middleware";
import { SettingInput } from "./SettingInput";
import { nodeOf, removeNode, setNode, textOf } from "./specText";

const settingsIn = (kind: Setting | undefined) =>
  kind ? (kind.inner ?? [{ ...kind, fallback: undefined, help: "As module:Name." }]) : [];

/** The buffer's stack, outermost stage first. */
export function MiddlewareBuilder({ setting }: { setting: Setting }) {
  const { spec, edit, problems, problemsAt } = useForm();
  const stages = stagesOf(spec, setting);
  const names = stages.items.map(nameOfStage);
  const kinds = new Map(setting.inner!.map((kind) => [String(kind.keys.at(-1)), kind]));
  const change = (work: (items: unknown[], next: Document) => unknown, field?: string) =>
    edit((next) => void work(spellOutStages(next, setting).items, next), field);
  const move = (from: number, to: number) => change((items) => items.splice(to, 0, ...items.splice(from, 1)));

  function field(at: number, inner: Setting) {
    const place = [at, ...inner.keys.slice(setting.keys.length)];
    const keys = [...setting.keys, ...place];
    const own = place.length === 2;
    const write = (text: string) =>
      change(
        (_, next) => (text.trim() || own ? setNode(next, keys, nodeOf(text)) : removeNode(next, keys)),
        keys.join("."),
      );
    const value = textOf(own && !isMap(stages.items[at]) ? stages.items[at] : stages.getIn(place, true));
    return (
      <SettingInput
        key={pathOf(inner)}
        setting={inner}
        value={value}
        onChange={write}
        problems={problemsAt(keys.join("."))}
      />
    );
  }

  return (
    <div className="builder" role="group" aria-label="Middleware">
      <h3>
        Middleware <small>{setting.help}</small>
      </h3>
      <ol className="stages">
        {names.map((name, at) => (
          <li key={`${name} ${names.indexOf(name) === at || at}`} aria-label={formatKey(name)}>
            <header>
              <b>{formatKey(name)}</b>
              <small>{kinds.get(name)?.help}</small>
              <Button
                variant="quiet"
                small
                icon={ArrowUp}
                label="Move up"
                disabled={at === 0}
                onClick={() => move(at, at - 1)}
              />
              <Button
                variant="quiet"
                small
                icon={ArrowDown}
                label="Move down"
                disabled={at === names.length - 1}
                onClick={() => move(at, at + 1)}
              />
              <Button
                variant="quiet"
                small
                icon={X}
                label="Remove"
                onClick={() => change((items) => items.splice(at, 1))}
              />
            </header>
            <div className="fields">{settingsIn(kinds.get(name)).map((inner) => field(at, inner))}</div>
          </li>
        ))}
      </ol>
      <p className="problem">
        {problems
          .filter(({ path }) => path === "buffer" || path === pathOf(setting))
          .map(({ message }) => message)
          .join(" ")}
      </p>
      <div className="actions">
        {[...kinds]
          .filter(([name]) => name === "custom" || !names.includes(name))
          .map(([name, kind]) => (
            <Button
              key={name}
              small
              icon={Plus}
              title={kind.help}
              onClick={() => change((items, next) => items.push(newStage(next, name)))}
            >
              {formatKey(name)}
            </Button>
          ))}
      </div>
    </div>
  );
}
