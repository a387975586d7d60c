"""Tracks by time as a `Format`. They differ from other tables in where their classes are."""

from collections.abc import Mapping
from typing import ClassVar

from mot_assoc.formats.format import Document
from mot_assoc.formats.mot.format import MotFormat
from mot_assoc.formats.timed.rows import is_in_the_world, timed_rows


class TimedFormat(MotFormat):
    name: ClassVar[str] = "timed"
    can_write: ClassVar[bool] = False

    def recognises(self, document: Document) -> bool:
        return is_in_the_world(document.table)

    def read_classes(self, document: Document) -> set[str]:
        return set(timed_rows(document.table).classes().tolist())

    def read_aliases(self, document: Document) -> Mapping[str, str]:
        return {}
