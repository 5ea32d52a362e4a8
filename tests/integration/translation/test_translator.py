"""What all engines promise."""

import itertools
from functools import cache

import pytest
import tiny_models
from tiny_models import LOUD, sentences

import marian_wmt
from marian_wmt import Hardware, Sampling, Search, UserError
from marian_wmt.model import network as streaming

SOURCES, TARGETS = sentences(150)
ODD = [
    *("a\rb", "a\nb", "a\tb", "\0", "\x85\u2028", "\ud800", "</s>", "<unk>", "<BT> Pes.", f"{LOUD} Pes."),
    *("0 ||| x ||| F0= 1 ||| 1", "▁", "😀", "x" * 3000, "pes " * 1500),
]


@cache
def loaded(engine):
    return marian_wmt.load(tiny_models.model(), engine=engine, hardware=Hardware(2))


@pytest.fixture(params=["builtin", "ctranslate2", "marian"])
def translator(request):
    return loaded(request.param)


@pytest.mark.scenario("blank input lines come back blank and in their places")
def test_blank_and_odd_lines_stay_in_place_across_windows(translator, monkeypatch):
    monkeypatch.setattr(streaming, "MAXI_BATCH_LINES", 256)
    others = itertools.cycle(["", " \t", *ODD])
    lines = [line for source in SOURCES for line in (next(others), source)]
    output = translator.translate(lines)
    assert output[1::2] == TARGETS
    assert {out for line, out in zip(lines, output, strict=True) if line in ("", " \t")} == {""}
    assert len(output) == len(lines)
    for line, translation in zip(lines, output, strict=True):
        assert {character for character in translation if not character.isprintable()} <= set(line)


def test_an_endless_output_is_cut_by_its_own_source_alone(translator, tmp_path):
    def never_end(tensors):
        tensors["decoder_ff_logit_out_b"][0, 0] = -1000

    endless = marian_wmt.load(
        tiny_models.copy(tiny_models.model(), tmp_path / "m", never_end), engine=translator.engine
    )
    [alone] = endless.translate(["Pes."])
    assert len(alone) > 20
    assert endless.translate(["Pes ryba dům voda strom.", "Pes.", "pes " * 11])[1] == alone


def test_a_long_line_is_translated_sentence_by_sentence(translator):
    assert translator.translate([" ".join(SOURCES)]) == [" ".join(TARGETS)]


def test_a_forced_tag_changes_the_output_and_never_shows(translator):
    long = " ".join(SOURCES[:9])
    output = translator.translate([*SOURCES[:20], "", long], Search(target_tags=[LOUD]))
    assert output == [line.replace(".", "!") for line in (*TARGETS[:20], "", " ".join(TARGETS[:9]))]


@pytest.mark.scenario("a 100-best list raises the model's beam, and refuses a smaller one that is asked for")
def test_n_best_lists_are_ranked_and_may_be_longer_than_the_models_beam(translator):
    first, blank, long = translator.n_best([SOURCES[0], "", " ".join(SOURCES[:9])], 100)
    assert (len(first), len(blank), len(long)) == (100, 1, 100)
    assert (first[0].text, blank[0].text, long[0].text) == (TARGETS[0], "", " ".join(TARGETS[:9]))
    scores = [hypothesis.score for hypothesis in first]
    assert scores == sorted(scores, reverse=True)
    assert first[0].log_probabilities[0] < first[0].score < 0
    with pytest.raises(UserError, match="beam of 12 cannot give a 100-best list"):
        list(translator.n_best(SOURCES[:1], 100, Search(beam=12)))


def test_without_normalisation_the_score_is_the_log_probability(translator):
    [[best, _]] = translator.n_best(SOURCES[:1], 2, Search(normalize=0))
    assert best.score == pytest.approx(best.log_probabilities[0])


def test_a_seed_repeats_samples_and_equal_lines_get_their_own(translator):
    def draw(seed):
        return translator.translate(SOURCES[:1] * 200, Search(sampling=Sampling(temperature=2, seed=seed)))

    first = draw(0)
    assert first == draw(0) != draw(1)
    assert len(set(first)) > 20


@pytest.mark.parametrize(
    ("engine", "limit"),
    [
        ("marian", {"top_k": 1}),
        *itertools.product(["builtin", "ctranslate2"], [{"top_k": 1}, {"top_p": 0.01}]),
    ],
)
def test_sampling_from_the_likeliest_piece_alone_is_greedy(engine, limit):
    lists = loaded(engine).n_best(SOURCES[:20], 3, Search(sampling=Sampling(**limit)))
    assert [[sample.text for sample in samples] for samples in lists] == [[line] * 3 for line in TARGETS[:20]]


def test_marian_is_not_trusted_with_top_p():
    with pytest.raises(UserError, match="top-p"):
        loaded("marian").translate(SOURCES, Search(sampling=Sampling(top_p=0.5)))


def test_an_endless_input_streams(translator):
    read = itertools.count()
    output = translator.stream(SOURCES[next(read) % 150] for _ in itertools.count())
    assert list(itertools.islice(output, 150)) == TARGETS
    output.close()
    assert next(read) <= 2 * streaming.MAXI_BATCH_LINES


def test_progress_adds_up_to_the_lines(translator):
    steps = []
    list(translator.stream(["", *SOURCES], progress=steps.append))
    assert sum(steps) == pytest.approx(151)


def test_no_lines_give_no_lines(translator):
    assert translator.translate([]) == []


@pytest.mark.parametrize(
    ("n", "settings", "message"),
    [
        (100, {"beam": 12}, "beam of 12 cannot give a 100-best"),
        (1, {"beam": 1000}, "too wide"),
        (1, {"margin": -1}, "margin"),
        (1, {"beam": 0}, "1 or more"),
        (1, {"normalize": float("nan")}, "normalize"),
        (1, {"target_tags": "<LOUT>"}, "no target tag '<LOUT>'.*<LOUD>"),
        (1, {"beam": 4, "sampling": Sampling()}, "no beam"),
        (1, {"sampling": Sampling(temperature=0)}, "temperature"),
    ],
)
def test_impossible_searches_are_refused(n, settings, message):
    with pytest.raises(UserError, match=message):
        list(loaded("ctranslate2").n_best(["Pes."], n, Search(**settings)))


def test_one_string_is_not_taken_for_a_list_of_letters():
    with pytest.raises(TypeError, match="list of strings"):
        loaded("ctranslate2").translate("Pes.")


@pytest.mark.parametrize("engine", ["builtin", "ctranslate2"])
def test_a_token_outside_the_shortlist_can_be_forced(engine):
    search = Search(target_tags=["▁kočka"])
    whole = marian_wmt.load(tiny_models.model(), exact=True)
    assert loaded(engine).translate(SOURCES[:1], search) == whole.translate(SOURCES[:1], search)
