"""The manual's new layer works as printed, and layers keep to their protocol."""

import re
import shlex
from pathlib import Path

import pytest
import tiny_models
from commands import succeed

import marian_wmt
from marian_wmt import Hardware, Layer, UserError, add_layer

PAGE = (Path(__file__).resolve().parents[3] / "docs" / "how-to" / "add-a-layer.md").read_text()
LAYER, COMMAND, LOADING, ENTRY_POINT, ADDING = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)
ITEMS, TRANSLATED = ["A: Pes.", "", "Host: Kočka muž.", "Voda."], ["A: Dog.", "", "Host: Cat man.", "Water."]


def load(folder=None, **options):
    return marian_wmt.load(folder or tiny_models.model(), hardware=Hardware(1), **options)


@pytest.fixture
def model(tmp_path, monkeypatch):
    """The manual's model, in a working folder that has the manual's layer."""
    monkeypatch.chdir(tmp_path)
    Path("speakers.py").write_text(LAYER)
    return tiny_models.copy(tiny_models.model(), Path("runs/cs-en-tbt/model"))


def test_the_manuals_layer_works_from_python_and_for_lists(model, capsys):
    exec(LOADING, {})
    assert capsys.readouterr().out == "['A: Dog.']\n"
    translator = load(layers=["speakers.py"])
    assert translator.translate(ITEMS) == TRANSLATED != load().translate(ITEMS)
    [found] = translator.n_best(ITEMS[:1], 3)
    assert [entry.text[:3] for entry in found] == ["A: "] * 3
    assert found[0].score > found[1].score


def test_the_manuals_layer_works_from_the_command(model):
    Path("talk.cs").write_text("\n".join(ITEMS))
    assert succeed(*shlex.split(COMMAND.splitlines()[-1])[1:]).stdout.splitlines() == TRANSLATED


def test_a_model_can_name_an_installed_layer_but_cannot_bring_code(model, tmp_path, monkeypatch):
    exec(ADDING, {})
    assert load(model).translate(["Pes."]) == ["Dog."]
    model = Path("with-speakers")
    with pytest.raises(UserError, match=r"'speakers' is not installed.* layers are .*reranker"):
        load(model)
    assert load(model, layers=["speakers.py"]).translate(ITEMS) == TRANSLATED

    (package := Path("speakers-1.0.dist-info")).mkdir()
    (package / "METADATA").write_text("Name: speakers\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(
        "[" + ENTRY_POINT.partition("[project.entry-points.")[2].replace('"', "")
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert load(model).translate(ITEMS) == TRANSLATED

    for name in ("speakers.py", "speakers:Speakers", str(tmp_path / "speakers.py")):
        add_layer(other := tiny_models.copy(tiny_models.model(), tmp_path / str(len(name))), name)
        with pytest.raises(UserError, match="is not installed"):
            load(other)


class Suffix(Layer):
    name = "suffix"
    keywords = ("suffix",)

    def after(self, source, translation, call):
        return translation + call.options.get("suffix", "")


class Shouting(Layer):
    name = "shouting"
    order = 10

    def after(self, source, translation, call):
        return translation.upper()


def test_layers_nest_by_order_and_take_keywords_at_loading_and_per_call():
    translator = load(layers=[Suffix, Shouting], suffix=" a")
    assert translator.translate(["Pes."]) == ["DOG. a"]
    assert translator.translate(["Pes."], suffix=" b") == ["DOG. b"]
    assert next(translator.n_best(["Pes."], 1, suffix=" c"))[0].text == "DOG. c"
    with pytest.raises(TypeError, match="keyword 'sufix'"):
        translator.translate(["Pes."], sufix=" b")
    with pytest.raises(TypeError, match="keyword 'suffix'"):
        load(suffix=" a")


def test_a_layer_answers_a_line_before_it_reads_the_next():
    lines = iter(["Pes.", "Voda."])
    assert next(load(layers=[Shouting]).stream(lines, line_buffered=True)) == "DOG."
    assert list(lines) == ["Voda."]


def test_a_layer_that_loses_a_line_is_caught():
    class Skipping(Layer):
        name = "skipping"

        def translate(self, lines, call):
            yield from self.inner.translate((line for line in lines if line.text), call)

    with pytest.raises(UserError, match="skipping did not give one translation a line"):
        load(layers=[Skipping]).translate(ITEMS)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (None, "file not found"),
        ("", "defines 0 subclasses"),
        ("from marian_wmt import Layer\nclass Nameless(Layer): pass", "give it a `name`"),
    ],
)
def test_a_file_without_a_layer_is_refused(tmp_path, code, message):
    if code is not None:
        (tmp_path / "layer.py").write_text(code)
    with pytest.raises(UserError, match=message):
        load(layers=[tmp_path / "layer.py"])
