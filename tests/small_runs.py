"""Data and settings for runs that take seconds."""

from marian_wmt.demo.corpus import sentences

SIZES = {"train": 150, "dev": 10, "test": 10, "mono": 60}
BRIEF = ["--preset=demo", *(f"--set={name}_length=60u" for name in ("baseline", "reverse", "final"))]


def write_data(folder):
    folder.mkdir()
    for part, size in SIZES.items():
        pairs = list(sentences(part, size, 1))
        for language in ["en"] if part == "mono" else ["cs", "en"]:
            (folder / f"{part}.{language}").write_text("".join(f"{pair[language]}\n" for pair in pairs))
    return folder


def step_folder(out, name):
    [folder] = (out / "steps").glob(f"{name}-*")
    return folder
