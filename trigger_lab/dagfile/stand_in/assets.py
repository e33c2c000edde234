"""Airflow's assets, which Airflow 2 calls datasets, and its aliases and conditions."""

from __future__ import annotations

from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit, urlunsplit

from ...dag.errors import LabError
from .reading import FILE
from .unknown import Unknown, inside


class BaseAsset:
    def __and__(self, other: Any) -> AssetAll:
        return AssetAll(self, other)

    def __or__(self, other: Any) -> AssetAny:
        return AssetAny(self, other)


class Joined(BaseAsset):
    def __init__(self, *objects: Any) -> None:
        for each in objects:
            if not isinstance(each, BaseAsset | Unknown):
                raise LabError(f"Only assets can start a DAG or be joined, not {each!r}.")
        self.objects = objects


class AssetAll(Joined): ...


class AssetAny(Joined): ...


def _text(value: Any) -> str:
    """The name or the URI of an asset."""
    text = str.__str__(value) if isinstance(value, str) else ""
    if not text.strip():
        raise LabError(f"An asset needs a name or a URI, not {value!r}.")
    if not (text.isascii() or FILE.is_3):
        raise LabError(f"{FILE.version} takes only ASCII characters in the URI {value!r}.")
    return text


def _normalized(uri: str) -> str:
    """Airflow takes s3://data/orders/ and s3://data/orders for the same URI."""
    parts = urlsplit(uri)
    if parts.scheme == "airflow":
        raise LabError("An asset's URI cannot start with airflow://. Choose another scheme.")
    if not parts.scheme or parts.scheme.startswith("x-"):
        return uri
    query = urlencode(sorted(parse_qsl(parts.query)))
    return urlunsplit((parts.scheme, parts.netloc, parts.path.rstrip("/") or "/", query, ""))


class Asset(BaseAsset):
    def __init__(
        self,
        name: Any = None,
        uri: Any = None,
        *,
        group: Any = "asset",
        extra: Any = None,
        watchers: Any = None,
        access_control: Any = None,
    ) -> None:
        name, uri = uri if name is None else name, name if uri is None else uri
        self.uri = _normalized(_text(uri))
        self.name = _text(name) if FILE.is_3 else self.uri
        self.group, self.extra = group, {} if extra is None else extra
        self.watchers = isinstance(watchers, Unknown) or watchers
        self.is_known = inside(name) is None

    def __repr__(self) -> str:
        return f"Asset({self.name!r})"

    def __fspath__(self) -> str:
        return self.uri

    @staticmethod
    def ref(*, name: Any = None, uri: Any = None) -> AssetRef:
        return AssetRef(name, uri)


class Dataset(Asset):
    """On Airflow 2, its second argument is `extra`."""

    def __init__(self, uri: Any = None, extra: Any = None, **more: Any) -> None:
        super().__init__(uri=uri, extra=extra, **more)


class AssetRef(BaseAsset):
    def __init__(self, name: Any = None, uri: Any = None) -> None:
        self.name = _text(uri if name is None else name)
        self.uri = self.name if name is None else None


class AssetAlias(BaseAsset):
    def __init__(self, name: Any, group: Any = "asset") -> None:
        self.name = _text(name)
