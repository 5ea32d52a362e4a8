"""The README's `marian-wmt` commands, as they are printed."""

import re
from pathlib import Path

README = Path(__file__).resolve().parents[1] / "README.md"


def commands():
    blocks = "\n".join(re.findall(r"^```sh\n(.*?)^```", README.read_text(), re.DOTALL | re.MULTILINE))
    parts = re.split(r"\n|&&", blocks.replace("\\\n", " ").replace(".venv/bin/", ""))
    return [re.sub(r"\s+#.*", "", part).strip() for part in parts if re.search(r"(^|\|)\s*marian-wmt ", part)]


def demo_command():
    return next(line for line in commands() if " recipe run " in line and "--data" not in line)
