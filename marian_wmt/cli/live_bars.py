"""The progress bars that `recipe run` keeps at the bottom of a terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text


class LiveBars:
    """One bar for each running step, below the lines that are printed. They vanish when they are stopped."""

    def __init__(self, console: Console) -> None:
        self._live = Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        )
        self._live.start()

    def draw(self, steps: Iterable[tuple[str, float, str]], hidden: int) -> None:
        """Show each step's name, finished fraction and news, and say how many more are running."""
        bars = Table.grid(padding=(0, 2))
        for name, fraction, news in steps:
            bars.add_row(Text(name, "bold"), ProgressBar(1, fraction, width=12), Text(news))
        if hidden:
            bars.add_row(Text(f"and {hidden:,} more"))
        self._live.update(bars, refresh=True)

    def print(self, text: str) -> None:
        """Print a line above the bars."""
        self._live.console.print(text)

    def stop(self) -> None:
        """Erase the bars."""
        self._live.stop()


def start_bars() -> LiveBars | None:
    """Start bars on stderr, unless its terminal cannot move the cursor."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    return LiveBars(console) if console.is_interactive else None
