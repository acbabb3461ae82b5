"""Inspect and adapt a skops file, a ZIP archive of arrays and a JSON tree, before it is loaded."""

import io
import json
import zipfile
from typing import Any

lazy import skops.io

from .migrations import check_version
from .registry import get_class
from .serializable import CLASS_ID_KEY, VERSION_KEY

type Node = dict[str, Any]

_SCHEMA_NAME = "schema.json"
# The loaders whose default types in skops are only arrays and plain values. Those of the other
# loaders include scikit-learn's estimators and NumPy's functions.
_DATA_LOADERS = {
    *("BytesNode", "DictNode", "JsonNode", "ListNode", "SetNode", "TupleNode", "TypeNode"),
    *("MaskedArrayNode", "NdArrayNode", "RandomGeneratorNode", "RandomStateNode"),
}
# The array types that skops does not accept by default, and the loader of each.
_ARRAY_LOADERS = {"numpy.dtype": "DTypeNode"} | {
    f"scipy.sparse._{layout}.{layout}_{kind}": "SparseMatrixNode"
    for layout in ("coo", "csc", "csr")
    for kind in ("array", "matrix")
}


class SkopsArchive:
    """The skops file `data`, with safessl's classes resolved by id to their current import paths.

    Nothing in the file is imported or constructed before `load_object`.

    Attributes
    ----------
    has_model : bool
        Whether the file contains an instance of a safessl class or of a subclass.
    external_types : set of str
        The types and functions in the file, other than safessl's classes, arrays and plain values.
    """

    def __init__(self, data: bytes) -> None:
        buffer = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(buffer, "w") as target:
            schema, nodes = _parse_schema(source.read(_SCHEMA_NAME))
            objects = [node for node in nodes if node["__loader__"] == "ObjectNode"]
            version = max((_read_attribute(node, VERSION_KEY, 0) for node in objects), default=0)
            check_version(version, "model file")
            class_paths = {_resolve_class(node) for node in objects if _is_from_safessl(node)}
            for node in nodes:
                if node["__loader__"] == "DictNode":
                    _repair_false_key(node)
            target.writestr(_SCHEMA_NAME, json.dumps(schema))
            for name in set(source.namelist()) - {_SCHEMA_NAME}:
                target.writestr(name, source.read(name))
        self._data = buffer.getvalue()
        self._allowed_loaders = _ARRAY_LOADERS | dict.fromkeys(class_paths, "ObjectNode")
        self.has_model = bool(version or class_paths)
        self.external_types = self._find_external_types(nodes)

    def load_object(self) -> Any:
        """Construct the saved object. The caller must have approved all `external_types`."""
        return skops.io.loads(self._data, trusted=[*self._allowed_loaders, *self.external_types])

    def _find_external_types(self, nodes: list[Node]) -> set[str]:
        """Return the types that skops does not accept, and those that only skops accepts."""
        paths = set(skops.io.get_untrusted_types(data=self._data)) - self._allowed_loaders.keys()
        for node in nodes:
            # skops accepts a listed type with any loader, and some loaders call the type.
            path = _get_import_path(node)
            allowed = [self._allowed_loaders[path]] if path in self._allowed_loaders else None
            if node["__loader__"] not in (allowed or _DATA_LOADERS):
                paths.add(path)
        return paths


def _parse_schema(text: bytes) -> tuple[Node, list[Node]]:
    """Return the root of the JSON tree, and every node in it."""
    nodes = []

    def collect_node(value: Node) -> Node:
        if isinstance(value.get("__loader__"), str):
            nodes.append(value)
        return value

    return json.loads(text, object_hook=collect_node), nodes


def _get_import_path(node: Node) -> str:
    return f"{node['__module__']}.{node['__class__']}"


def _is_from_safessl(node: Node) -> bool:
    return _get_import_path(node).startswith("safessl.")


def _read_attribute(node: Node, name: str, default: Any) -> Any:
    """Return the plain value of the attribute `name` of an object's `node`, or `default`."""
    match node:
        case {"content": {"__loader__": "DictNode", "content": attributes}} if name in attributes:
            return json.loads(attributes[name]["content"])
    return default


def _resolve_class(node: Node) -> str:
    """Point `node` to the current import path of its class, and return that path."""
    # Before format 3, the id of a class was its name.
    cls = get_class(_read_attribute(node, CLASS_ID_KEY, node["__class__"]))
    node["__module__"], node["__class__"] = cls.__module__, cls.__name__
    return _get_import_path(node)


def _repair_false_key(node: Node) -> None:
    """Replace the key False of a dict's `node` by "", since skops restores it as bool("false")."""
    entries = zip(node["key_types"]["content"], node["content"].items(), strict=True)
    node["content"] = {
        "" if (key_type["__class__"], key) == ("bool", "false") else key: value
        for key_type, (key, value) in entries
    }
