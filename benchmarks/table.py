"""Print timings as the rows of a Markdown table, each as soon as it is known."""

from collections.abc import Mapping

from jobs import INTERFACES, Job
from timing import Timing


class Table:
    """A ratio is the fastest peer's time over ours: on the clock, or with `cpu` in CPU time."""

    def __init__(self, cpu: bool) -> None:
        self._cpu = cpu
        self._ratios: dict[str, list[tuple[float, str]]] = {"small": [], "larger": []}
        self._print("Job", "Input", *map(str.title, INTERFACES), "Peer", "Ratios")
        print("|---" * 7 + "|", flush=True)

    def add(self, job: Job, timings: Mapping[str, Timing | None]) -> None:
        """A timing of None is a failure."""
        done = {name: timing for name, timing in timings.items() if timing}
        cells = {name: self._cell(timing) for name, timing in timings.items()}
        peers = [name for name in timings if name not in INTERFACES]
        shown, ratios = "failed" * bool(peers), {}
        if peer := min(done.keys() & peers, key=lambda name: self._seconds(done[name]), default=None):
            shown, theirs = f"{peer}: {cells[peer]}", self._seconds(done[peer])
            ratios = {name: theirs / self._seconds(done[name]) for name in INTERFACES if name in done}
        elif job.peers and not peers:
            shown = "too slow for this size"
        for name, ratio in ratios.items():
            where = f"{job.name}, {job.input}, {name}"
            self._ratios["small" if job.size.is_small else "larger"].append((ratio, where))
        figures = ", ".join(f"**{ratio:.1f}**" if ratio < 2 else f"{ratio:.1f}" for ratio in ratios.values())
        self._print(job.name, job.input, *(cells.get(name, "") for name in INTERFACES), shown, figures)

    def note(self, name: str, text: str) -> None:
        self._print(name, text, *[""] * 5)

    def close(self) -> None:
        print("\nRatios are in the order of the columns, and bold under 2.")
        for inputs, ratios in self._ratios.items():
            if ratios:
                ratio, where = min(ratios)
                print(f"The worst on {inputs} inputs is {ratio:.2f}: {where}.")

    def _seconds(self, timing: Timing) -> float:
        return timing.cpu if self._cpu else timing.wall

    def _cell(self, timing: Timing | None) -> str:
        return f"{self._seconds(timing):.2f} s, {timing.peak_mb:,.0f} MB" if timing else "failed"

    @staticmethod
    def _print(*cells: str) -> None:
        print(f"| {' | '.join(cells)} |", flush=True)
