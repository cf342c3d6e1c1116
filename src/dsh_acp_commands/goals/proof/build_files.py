"""Tells a build file that has only gained the goal's new sources from one that now tests differently. No I/O."""

import re
from collections.abc import Collection
from pathlib import PurePath

_BUILD_FILE = re.compile(
    r"(gnu)?makefile(\.am)?|cmakelists\.txt|meson\.build|build(\.bazel)?|\.?justfile|tsconfig.*\.json", re.IGNORECASE
)


def has_only_gained(name: PurePath, old: str, new: str, sources: Collection[PurePath]) -> bool:
    if not sources or not _BUILD_FILE.fullmatch(name.name):
        return False
    return _words(without(new, sources)) == _words(old) != _words(new)


def without(text: str, sources: Collection[PurePath]) -> str:
    """Returns the text without what names these files, or the objects and programs that are made from them."""
    if not sources:
        return text
    stems = "|".join(re.escape(each.stem) for each in sources)
    word = rf"""["']?[\w$(){{}}./-]*?(?<![\w-])(?:{stems})(?:\.\w+)?(?![\w./-])["']?"""
    # A rule or a statement that is about such a file goes whole.
    text = re.sub(rf"(?m)^{word}[ \t]*:.*\n?(?:\t.*\n?)*", "", text)
    text = re.sub(rf"(?m)^[ \t]*\w+\((?:NAME )?{word}[^()]*\)[ \t]*\r?\n?", "", text)
    text = re.sub(rf"(?m)^[ \t]*(?:\w+[ \t]*\+=[ \t]*)?{word}[ \t]*(?:\\|,)?[ \t]*\r?\n", "", text)
    return re.sub(rf",?[ \t]*(?<![\w$./-]){word}", "", text)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,\\]+", text)
