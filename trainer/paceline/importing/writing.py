"""A draft as YAML that people can go on editing."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.representer import RoundTripRepresenter

from paceline.importing.draft import Draft

_COMMENT_COLUMN = 44
_ORDER = """name algorithm env seed seeds stop num_envs workers device compile network normalize params buffer
    evaluation sweep""".split()  # noqa: SIM905


class _Representer(RoundTripRepresenter):
    def represent_float(self, data: float) -> Any:
        # YAML 1.1, which many tools still read, takes 1e-05 for text, and 1.0e-05 for a number.
        node = super().represent_float(data)
        node.value = re.sub(r"^(-?\d+)e", r"\1.0e", node.value)
        return node


_Representer.add_representer(float, _Representer.represent_float)
_Representer.add_representer(type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null"))


def _on_one_line(value: Any) -> Any:
    if not isinstance(value, dict | list):
        return value
    node = CommentedMap(value) if isinstance(value, dict) else CommentedSeq(value)
    node.fa.set_flow_style()
    return node


def _origin(draft: Draft, path: str) -> str:
    spellings = [draft.given[key].spelling for key in draft.sources.get(path, ()) if key in draft.given]
    return ", ".join(spelling.removeprefix("config.") for spelling in spellings) or f"{draft.peer}'s default"


def as_yaml(draft: Draft) -> str:
    spec, document = draft.spec(), CommentedMap()
    for key in sorted(spec, key=_ORDER.index):
        if not isinstance(spec[key], dict):
            document[key] = _on_one_line(spec[key])
            continue
        document[key] = section = CommentedMap({name: _on_one_line(value) for name, value in spec[key].items()})
        for name in section if key != "sweep" else ():
            section.yaml_add_eol_comment(_origin(draft, f"{key}.{name}"), name, _COMMENT_COLUMN)
    document.yaml_set_start_comment("\n".join([f"Imported, with {draft.peer}'s defaults.", *draft.remarks]))
    writer, text = YAML(), io.StringIO()
    writer.Representer, writer.width = _Representer, 4096
    writer.dump(document, text)
    return text.getvalue()
