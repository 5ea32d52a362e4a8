"""Words whose full stop ends no sentence: Moses' non-breaking prefixes, and what news text needs besides."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from runpy import run_path
from typing import NamedTuple

EVERYWHERE = frozenset("Co Dr dr Ft Inc Ing Jr Ltd Mgr Mr Mrs Ms Mt Prof Sr Sra St vs".split())  # noqa: SIM905
"""These come with foreign names into any language."""

_MORE = {
    "cs": "brig gen ing kpt max mgr min mjr ml nám nar npor plk por pplk prap prom spol str tel ul vč",
    "en": "approx Ave Blvd Calif cf Cllr Dept Fr Pres Sec Sept Univ viz",
    "pl": "ds dz gł hm kmdr mjr mł ok os płn płd por ppłk ppor proc sierż tys ul wg wsch ws zw",
}
_BEFORE_NUMBERS = {
    "cs": "art aut čas čl dat děj film hod hor kol lék les lid mil něm odst pas práv rum slov sport stol zák",
    "en": "Art art ca ch Con est ext fig max min no nos p para sec tel vol",
    "pl": "lek oddz poz rozdz",
}
"""These also end sentences, mostly because they are ordinary words too."""


class Abbreviations(NamedTuple):
    anywhere: set[str]
    before_numbers: set[str]


@cache
def abbreviations(language: str) -> Abbreviations:
    entries = [line.strip().partition(" #") for line in _moses_list(language) if not line.startswith("#")]
    numeric = {word for word, _, remark in entries if remark} | set(_BEFORE_NUMBERS.get(language, "").split())
    listed = {word for word, _, _ in entries} | set(_MORE.get(language, "").split())
    return Abbreviations(listed - numeric - {""}, numeric)


def _moses_list(language: str) -> list[str]:
    """Read sacremoses's data alone, since importing it takes 0.3 s. English stands in for a missing list."""
    package = find_spec("sacremoses")
    assert package and package.origin
    data = Path(package.origin).with_name("_data_nonbreaking_prefixes.py")
    lists = run_path(str(data))["NONBREAKING_PREFIXES"]
    return str(lists.get(f"nonbreaking_prefix.{language}", lists["nonbreaking_prefix.en"])).splitlines()
