"""What a runner tells whoever shows its progress."""

from typing import Protocol

from marian_wmt.core.manifest import Manifest
from marian_wmt.core.plan import Node


class Observer(Protocol):
    def planned(self, nodes: list[Node]) -> None:
        """These steps are still to run."""

    def started(self, node: Node, where: str) -> None: ...

    def running(self, nodes: list[Node]) -> None: ...

    def finished(self, node: Node, manifest: Manifest) -> None: ...

    def note(self, text: str) -> None: ...
