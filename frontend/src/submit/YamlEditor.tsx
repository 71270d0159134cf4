import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { syntaxHighlighting } from "@codemirror/language";
import { Annotation, Compartment } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { useEffectEvent, useLayoutEffect, useRef } from "react";

interface Props {
  text: string;
  onChange: (text: string) => void;
  /** Offsets in the text. Their lines are marked as wrong. */
  faults: number[];
}

const fromOutside = Annotation.define<boolean>();
const marks = new Compartment();
const FAULT = Decoration.line({ class: "fault" });

export function YamlEditor({ text, onChange, faults }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const report = useEffectEvent(onChange);

  useLayoutEffect(() => {
    const view = new EditorView({
      parent: frame.current!,
      extensions: [
        yaml(),
        syntaxHighlighting(classHighlighter),
        lineNumbers(),
        history(),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        marks.of([]),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "Spec, in YAML", tabindex: "0" }),
        EditorView.updateListener.of(({ transactions, state }) => {
          if (transactions.some((one) => one.docChanged && !one.annotation(fromOutside))) report(state.doc.toString());
        }),
      ],
    });
    editor.current = view;
    return () => view.destroy();
  }, []);

  // In the layout phase, so that no keystroke comes between a render and this.
  useLayoutEffect(() => {
    const view = editor.current!;
    if (text !== view.state.doc.toString()) {
      view.dispatch({
        changes: { from: 0, to: view.state.doc.length, insert: text },
        annotations: fromOutside.of(true),
      });
    }
    const { doc } = view.state;
    const lines = new Set(faults.map((offset) => doc.lineAt(Math.min(offset, doc.length)).from));
    const decorations = Decoration.set(
      [...lines].map((from) => FAULT.range(from)),
      true,
    );
    view.dispatch({ effects: marks.reconfigure(EditorView.decorations.of(decorations)) });
  }, [text, faults]);

  return <div className="yaml" ref={frame} />;
}
