import gzip
import lzma
import os
import pty
import signal
import subprocess
from contextlib import suppress
from subprocess import PIPE

import pytest
import tiny_models
from commands import COMMAND, refuse, succeed
from lxml import etree
from sacrebleu.dataset import DATASETS

SOURCES, TARGETS = tiny_models.sentences(20)
TEXT, TRANSLATION = ("".join(f"{line}\n" for line in lines) for lines in (SOURCES, TARGETS))
ENGINES = ["builtin", "ctranslate2", "marian"]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.cs").write_text(TEXT)
    return tiny_models.model()


def start(model, *arguments, **pipes):
    return subprocess.Popen([*COMMAND, "translate", model, *arguments], **pipes)


def test_standard_input_as_windows_saves_it(model):
    result = succeed("translate", model, stdin="\ufeffPes.\r\n\r\nKočka dům.")
    assert (result.stdout, result.stderr) == ("Dog.\n\nCat house.\n", "")


def test_a_line_with_stray_bytes_is_translated_and_named(model, tmp_path):
    (tmp_path / "odd.cs").write_bytes(b"Pes.\nRyba \xff\xfe.\nVoda.\n")
    result = succeed("translate", model, "odd.cs")
    assert result.stdout.splitlines()[::2] == ["Dog.", "Water."]
    assert result.stderr == "Warning: odd.cs, line 2: stray bytes were read as \ufffd.\n"


def test_many_files_keep_their_names_and_formats(model, tmp_path):
    (tmp_path / "empty.cs").touch()
    (tmp_path / "b.cs.gz").write_bytes(gzip.compress(b"\nPes.\n\n"))
    (tmp_path / "c.sgm").write_text(
        '<srcset setid="s" srclang="any">\n<doc docid="d">\n<seg id="1">Ryba.</seg>\n</doc>\n</srcset>\n'
    )
    (tmp_path / "d.xml").write_text(
        '<dataset id="s"><doc id="d" testsuite="t">'
        '<src lang="cs"><p><seg id="1">Voda.</seg></p></src></doc></dataset>'
    )
    succeed(
        "translate",
        model,
        "a.cs",
        "empty.cs",
        "b.cs.gz",
        "c.sgm",
        "d.xml",
        "-o",
        "out/en",
        "--system",
        "Ours",
    )
    out = tmp_path / "out" / "en"
    assert ((out / "a.cs").read_text(), (out / "empty.cs").read_text()) == (TRANSLATION, "")
    assert gzip.decompress((out / "b.cs.gz").read_bytes()) == b"\nDog.\n\n"
    assert '<seg id="1">Fish.</seg>' in (out / "c.sgm").read_text()
    assert etree.parse(out / "d.xml").xpath("//hyp[@system='Ours']//seg/text()") == ["Water."]


def test_an_ensemble_with_a_forced_tag_into_a_compressed_file(model, tmp_path):
    options = ["--ensemble", model, "--weights", "0.7,0.3", "--target-tag", tiny_models.LOUD, "--beam", 2]
    succeed("translate", model, "a.cs", "-o", "a.en.xz", *options)
    assert lzma.decompress((tmp_path / "a.en.xz").read_bytes()).decode() == TRANSLATION.replace(".", "!")


def test_n_best_lists_have_marians_format(model):
    rows = [
        row.split(" ||| ")
        for row in succeed("translate", model, "--n-best", 2, stdin="\nPes.\n").stdout.splitlines()
    ]
    assert rows[0] == ["0", "", "F0= 0", "0"]
    assert [row[0] for row in rows] == ["0", "1", "1"]
    assert rows[1][1] == "Dog."
    assert float(rows[1][2].removeprefix("F0= ")) == pytest.approx(float(rows[1][3]) * 3, rel=1e-4)


def test_sampling_options(model):
    first, second = (
        succeed("translate", model, "a.cs", "--temperature", 3, "--seed", 7).stdout for _ in range(2)
    )
    assert first == second != TRANSLATION
    assert first.count("\n") == len(SOURCES)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.cs", "-o", "link.cs"], "link.cs would overwrite a.cs"),
        (["a.cs", "-o", "."], "would overwrite a.cs"),
        (["a.cs", "./a.cs", "-o", "out"], "would both be written"),
        (["a.cs", "link.cs", "-o", "bad.cs"], "Give -o a folder"),
        (["a.cs", "link.cs", "--n-best", 2], "Give -o a folder"),
        (["a.cs", "b.sc"], "b.sc: file not found"),
        (["a.cs", "bad.cs", "-o", "out"], "bad.cs, line 2"),
        (["a.cs", "cut.gz", "-o", "out"], "cut.gz is cut short"),
        (["a.cs", "-o", "/dev/full"], "/dev/full: the disk is full"),
        (["a.cs", "--marian", "nowhere"], "no such program"),
    ],
)
def test_mistakes_get_one_message_and_change_no_file(model, tmp_path, arguments, message):
    (tmp_path / "link.cs").hardlink_to(tmp_path / "a.cs")
    (tmp_path / "bad.cs").write_bytes(("Pes.\n" + "Kočka.\n" * 5).encode("cp1250"))
    (tmp_path / "cut.gz").write_bytes(gzip.compress(TEXT.encode())[:-20])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in refuse("translate", model, *arguments)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_model_is_never_overwritten(model):
    assert "would overwrite" in refuse("translate", model, "a.cs", "-o", model / "model.npz")


@pytest.mark.parametrize(
    ("output", "message"), [("a.cs", "would overwrite a.cs"), ("/dev/full", "disk is full")]
)
def test_standard_output_is_checked_too(model, tmp_path, output, message):
    with (tmp_path / output).open("ab") as file:
        process = start(model, "a.cs", stdout=file, stderr=PIPE, text=True)
    [error] = process.communicate()[1].splitlines()
    assert message in error
    assert process.returncode == 1


@pytest.mark.parametrize("engine", ENGINES)
def test_a_reader_that_leaves_early_ends_the_command_quietly(model, tmp_path, engine):
    (tmp_path / "long.cs").write_text(TEXT * 3000)
    with start(model, "long.cs", "--engine", engine, stdout=PIPE, stderr=PIPE, text=True) as process:
        assert process.stdout.readline() == TARGETS[0] + "\n"
        process.stdout.close()
        assert process.stderr.read() == ""


@pytest.mark.parametrize("engine", ENGINES)
def test_line_buffered_answers_before_the_next_line(model, engine):
    with start(model, "--line-buffered", "--engine", engine, stdin=PIPE, stdout=PIPE, text=True) as process:
        for source, target in [("Pes.", "Dog."), ("", ""), (" ".join(SOURCES), " ".join(TARGETS))]:
            print(source, file=process.stdin, flush=True)
            assert process.stdout.readline() == target + "\n"
    assert process.returncode == 0


@pytest.mark.parametrize("engine", ENGINES)
def test_an_interrupted_command_keeps_the_earlier_output(model, tmp_path, engine):
    (tmp_path / "a.en").write_text("earlier")
    with start(model, "-o", "a.en", "--engine", engine, stdin=PIPE, stderr=PIPE, text=True) as process:
        print(TEXT * 3000, file=process.stdin, flush=True)  # returns once most of it has been read
        process.send_signal(signal.SIGTERM)
        assert process.stderr.read() == ""
    assert process.returncode == 128 + signal.SIGTERM
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.cs": TEXT, "a.en": "earlier"}


def test_a_terminal_shows_a_progress_bar(model):
    screen, terminal = pty.openpty()
    process = start(
        model, "a.cs", stdout=PIPE, stderr=terminal, text=True, env=os.environ | {"TERM": "xterm"}
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux ends a terminal
        while block := os.read(screen, 4096):
            shown += block
    os.close(screen)
    assert process.communicate()[0] == TRANSLATION
    assert b"20 of 20 lines" in shown


def test_processes_that_convert_the_same_model_at_once(model, tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    processes = [start(model, "a.cs", stdout=PIPE, text=True, env=environment) for _ in range(3)]
    assert [process.communicate()[0] for process in processes] == [TRANSLATION] * 3
    assert len(list((tmp_path / "marian-wmt" / "conversions").iterdir())) == 1


def test_a_sacrebleu_test_set_by_name(model, tmp_path):
    downloaded = tmp_path / "sacrebleu" / "wmt18"
    downloaded.mkdir(parents=True)
    for field in DATASETS["wmt18"].fieldnames("cs-en"):
        (downloaded / f"wmt18.cs-en.{field}").write_text(TEXT)
    result = succeed("translate", model, "wmt18", env=os.environ | {"SACREBLEU": str(downloaded.parent)})
    assert result.stdout == TRANSLATION
