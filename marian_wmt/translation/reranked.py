"""Translate with a model folder that holds a reranker.

The folder is the best member's own. The other models lie in `members/`.
"""

from collections.abc import Generator, Iterable
from pathlib import Path

from marian_wmt.core.errors import UserError
from marian_wmt.core.hardware import Hardware
from marian_wmt.engine.marian import Marian
from marian_wmt.rerank.choosing import Chooser
from marian_wmt.rerank.pool import SCORED_HYPOTHESES, pools
from marian_wmt.rerank.weights import FILE, Weights
from marian_wmt.translation.batching import windows
from marian_wmt.translation.ensemble import Engine
from marian_wmt.translation.lists import WINDOW_LINES, rankings
from marian_wmt.translation.model import Model
from marian_wmt.translation.network import Network
from marian_wmt.translation.reranking import open_aids
from marian_wmt.translation.search import Search
from marian_wmt.translation.window import Progress


def member_folder(folder: Path, name: str, baseline: str) -> Path:
    return folder if name == baseline else folder / "members" / name


class Reranked:
    """Options are `Network`'s."""

    def __init__(
        self,
        folder: Path,
        hardware: Hardware | None = None,
        engine: Engine = "auto",
        marian: Marian | None = None,
        exact: bool = False,
    ) -> None:
        self._weights = weights = Weights.load(folder / FILE)
        if not weights.n_best:
            raise UserError(f"{folder / FILE} is for given outputs. Move it away, and use `rerank apply`.")
        self._n_best = weights.n_best
        names = [system.name for system in weights.systems]
        models = [Model.open(member_folder(folder, name, weights.baseline)) for name in names]
        self.files = [folder / FILE, *(path for model in models for path in model.files)]
        self.files += [aid.path for aid in weights.aids.values()]
        if weights.margin is None:
            models = [models[names.index(weights.baseline)]]
        self._members = [
            Network([model], hardware=hardware, engine=engine, marian=marian, exact=exact) for model in models
        ]
        self._beams = [model.beam for model in models]
        self._chooser = Chooser(weights, lambda: open_aids(weights, hardware, engine, marian))
        self.engine = " and ".join(dict.fromkeys(member.engine for member in self._members))

    def stream(
        self,
        lines: Iterable[str],
        search: Search | None = None,
        *,
        progress: Progress | None = None,
        line_buffered: bool = False,
    ) -> Generator[str, None, None]:
        """One line out for each line in. The search's beam, if it has one, is the length of the lists."""
        if self._weights.margin is None:
            yield from self._members[0].stream(lines, search, progress=progress, line_buffered=line_buffered)
            return
        search = search or Search()
        n = search.beam or self._n_best
        for window in windows(lines, 1 if line_buffered else WINDOW_LINES):
            members = zip(self._members, self._beams, strict=True)
            rows = zip(*(rankings(member, window, beam, n, search) for member, beam in members), strict=True)
            for line in self._chooser(pools(zip(window, rows, strict=True), SCORED_HYPOTHESES)):
                if progress:
                    progress(1)
                yield line
