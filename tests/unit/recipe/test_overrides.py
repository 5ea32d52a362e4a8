"""What a user's file or `--set` changes takes effect, under every preset."""

import random
from pathlib import Path

import pytest
import yaml
from planned import experiment, steps

from marian_wmt.cli import listings
from marian_wmt.core.errors import UserError
from marian_wmt.recipe import catalog
from marian_wmt.recipe.extending import RecipeFile
from marian_wmt.recipe.recipe import resolve

PRESETS = ["demo", "cpu", "medium", "gpu", "wmt"]
NEW_VALUES = {
    "beam": 3,
    "lines": 777,
    "shards": 3,
    "authentic_share": 0.2,
    "after": "500u",
    "n_best": 3,
    "seed": 9,
}


def settings_of(step, keys=()):
    for key, value in step.items():
        if key == "marian":
            yield from settings_of(value, (key,))
        elif key not in ("do", "optional"):
            yield (*keys, key), value


def overrides(recipe, preset):
    """Each setting of each step as a file would override it: with a new value if any suits, else its own."""
    for name, step in resolve(RecipeFile.read(recipe), preset, []).tree.get("steps").plain().items():
        for keys, value in settings_of(step):
            change = NEW_VALUES.get(keys[-1], value)
            for key in reversed((name, *keys)):
                change = {key: change}
            yield name, keys, change


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("recipe", catalog.built_in(catalog.RECIPES))
def test_overriding_any_one_setting_plans(data, recipe, preset):
    """A seeded draw of single settings is planned, and then all the settings at once."""
    every = list(overrides(recipe, preset))
    together = {}
    for name, _, change in every:
        marian = together.get(name, {}).get("marian", {}) | change[name].get("marian", {})
        together[name] = together.get(name, {}) | change[name] | ({"marian": marian} if marian else {})
    drawn = random.Random(f"{recipe} {preset}").sample(every, 3)
    for name, keys, change in [*drawn, ("report", ("systems",), together)]:
        Path("r.yml").write_text(yaml.safe_dump({"extends": recipe, "steps": change}, sort_keys=False))
        fewer = ["grid=null"] if change is not together else []
        written = experiment(*fewer, recipe="r.yml", preset=preset).recipe.tree.at(["steps", name, *keys])
        assert keys[-1] not in NEW_VALUES or written.plain() == NEW_VALUES[keys[-1]]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_file_may_overwrite_the_only_use_of_a_variable(data, preset):
    changes = "{tbt: {marian: {after: 500u}}, mix: {authentic_share: 0.2}, back: {shards: 3}}"
    Path("r.yml").write_text(f"extends: cs-en-tbt\nsteps: {changes}")
    plan = steps(recipe="r.yml", preset=preset)
    assert (plan["tbt"].marian["after"], plan["mix"].authentic_share, len(plan["back"].parts)) == (
        "500u",
        0.2,
        3,
    )


def test_under_cpu_each_setting_does_what_it_says(data):
    assert {
        model.beam
        for name, model in steps("final.beam=12", data=data).items()
        if "polished" in name and model.kind == "checkpoint"
    } == {12}
    Path("r.yml").write_text("extends: cs-en-tbt\nsettings: {arch: base}")
    for plan in (steps("arch=base", data=data), steps(recipe="r.yml", data=data)):
        assert {step.arch["dim-emb"] for step in plan.values() if step.kind == "train"} == {512}
    assert steps("first_arch=tiny", "arch=base", data=data)["baseline"].arch["dim-emb"] == 64
    plan = steps("fixed.model=polished", data=data)
    assert plan["fixed"].model.name == "polished" and "reranked" not in plan


def test_optional_steps_run_only_when_needed_and_a_users_own_always_do(data):
    assert "partner" not in steps() and "partner" not in listings.resolved(experiment())
    assert "partner" in steps("shipped=reranked")
    Path("r.yml").write_text(
        "extends: cs-en-tbt\nsteps: {polish: {do: train, data: clean, arch: $arch, marian: {after: 5u}}}"
    )
    own = steps(recipe="r.yml")["polish"]
    assert (own.init, own.marian) == (None, {"after": "5u"})


def test_a_users_preset_may_add_steps_and_a_later_file_may_change_them(data):
    Path("a.yml").write_text(
        "extends: cs-en-tbt\npresets:\n  cpu:\n    steps.small: {do: checkpoint, of: tbt, average: $few}\n"
        "    few: 2\n    report.systems: {small: small}\n"
    )
    Path("b.yml").write_text("extends: a.yml\npresets: {cpu: {small.beam: 9}}")
    plan = steps(recipe="b.yml", data=data)
    assert (plan["small"].average, plan["small"].beam) == (2, 9)
    assert {"small", "polished", "final"} <= plan["report"].systems.keys()
    assert "small" not in steps(recipe="b.yml")


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[3].glob("benchmarks/recipes/*.yml")), ids=lambda p: p.stem
)
def test_the_benchmarks_recipes_plan(data, path):
    preset = {"multi30k-blocks": "warm"}.get(path.stem)
    assert "report" in steps(recipe=path, data=data, preset=preset)


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        (
            "cs-en-tbt",
            "mix.order=blocks average=8 vocab.joint=true language_id=off report.systems.final=final",
        ),
        ("cs-en-tbt", "vocab_size=8k final.average=4 tbt.marian.learn-rate=3e-4 sampling=true"),
        ("cs-en-tbt-twice", "reverse_warm_start=reverse_model second_warm_start=final arch=small"),
        ("en-cs-cuni", "forward_translated=null mix.block_checkpoints=1"),
        ("en-pl-nict", "report.systems.fwd_all=null first_length=20e second_length=10e"),
    ],
)
def test_the_settings_in_the_released_manual_plan(data, recipe, settings):
    assert "report" in steps(*settings.split(), recipe=recipe, data=data)


def test_set_wins_over_the_data_folder_for_the_corpora_that_it_names(data):
    for name in ("new.cs", "new.en"):
        Path(name).write_text(f"{name}\n")
    plan = steps("data.test.cs=new.cs", "data.test.en=new.en", "data.mono.en=new.en", data=data)
    files = {name: plan[name].parts[0][-1].path.name for name in ("test", "mono.en", "dev")}
    assert files == {"test": "new.en", "mono.en": "new.en", "dev": "dev.en"}


def test_variables_are_filled_in_lists_and_name_files_beside_their_recipe(data):
    (mine := Path("mine")).mkdir()
    (mine / "my.yml").write_text("extends: tiny\ndim-emb: 96")
    (mine / "r.yml").write_text(
        "extends: en-cs-cuni\n"
        "settings: {first_arch: my.yml, warm_start: null, step: 70, text: ../data/dev.en}\n"
        "data: {mono: {en: [$text]}}\nsteps: {baseline: {marian: {lr-decay-inv-sqrt: [$step]}}}"
    )
    (data / "mono.en").unlink()
    plan = steps(recipe=mine / "r.yml", data=data)
    assert (plan["baseline"].arch["dim-emb"], plan["baseline"].marian["lr-decay-inv-sqrt"]) == (96, [70])
    assert plan["mono.en"].parts[0][0].path.name == "dev.en"


def test_a_glossary_lies_beside_its_recipe(data):
    (mine := Path("mine")).mkdir()
    (mine / "terms.tsv").write_text("dog\tpes\n")
    (mine / "r.yml").write_text("extends: cs-en-tbt\nsteps: {back: {glossary: terms.tsv, shards: 1}}")
    assert steps(recipe=mine / "r.yml", data=data)["back"].glossary.path == mine.absolute() / "terms.tsv"


def test_a_language_may_have_a_numbered_region(data):
    for path in data.glob("*.cs"):
        path.rename(path.with_suffix(".es_419"))
    assert steps("source=es_419", data=data)["tbt"].pair == ("es_419", "en")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["mix.order=blocks", "steps.few={do: sample, data: mix, lines: 9}", "tbt.data=few"], "is in blocks"),
        (["mix.authentic=back"], "'back' is machine-made"),
        (["steps.all={do: join, parts: [clean, back]}", "mix.authentic=all"], "holds machine-made pairs"),
        (
            [
                "steps.all={do: join, parts: [clean, back]}",
                "steps.long={do: sequences, data: all}",
                "mix.authentic=long",
            ],
            "holds machine-made pairs",
        ),
        (
            [
                "steps.best={do: choose, among: {a: baseline_model, b: baseline_model}}",
                "best.take={a: clean, b: back}",
                "mix.authentic=best",
            ],
            "holds machine-made pairs",
        ),
        (["beam=$beam"], r"\$beam ends up as its own value"),
        (["last.beam=$fnal.beam"], "Did you mean 'final'"),
        (["last.optional=perhaps"], "true or false"),
        (["last.do=encode"], "no kind of step 'encode'"),
        (["last.do=read"], "no kind of step 'read'"),
    ],
)
def test_a_mistake_is_refused_at_planning(data, settings, message):
    with pytest.raises(UserError, match=message):
        steps(*settings)


def test_loops_repeat_keys_and_list_items_in_the_order_of_for_each(data):
    Path("r.yml").write_text(
        "source: cs\ntarget: en\nfor_each: {n: [1, 2], set: [dev, train]}\nsteps:\n"
        "  <set><n>: {do: sample, data: <set>, lines: <n>k}\n"
        "  train2: {seed: 5}\n  all: {do: join, parts: [<set><n>]}"
    )
    plan = steps(recipe="r.yml")
    assert [part.name for part in plan["all"].parts] == ["dev1", "train1", "dev2", "train2"]
    assert (plan["train2"].lines, plan["train2"].seed, plan["train1"].seed) == (2000, 5, 1)


LONG = "x" * 20_000
HUGE = {
    "aliases": f"title: &a {LONG}\ndemo: {{b: &b [{'*a, ' * 300}], c: [{'*b, ' * 300}]}}",
    "variables": "settings: {v0: x, "
    + ", ".join(f"v{n}: [{f'$v{n - 1}, ' * 30}]" for n in range(1, 9))
    + "}\nsteps: {vocab: {tags: $v8}}",
    "long variables": f"settings: {{a: {LONG}}}\nsteps: {{vocab: {{tags: [{'$a, ' * 9000}]}}}}",
    "loops": f"for_each: {{a: &n {[*range(999)]}, b: *n, c: *n}}\nsteps: {{s<a>-<b>-<c>: null}}",
    "grid and shards": f"settings: {{shards: 10000}}\ngrid: {{back_beam: {[*range(1, 1001)]}}}",
}


@pytest.mark.parametrize("name", HUGE)
def test_a_recipe_that_would_grow_huge_is_refused(data, name):
    Path("r.yml").write_text(f"extends: cs-en-tbt\n{HUGE[name]}")
    with pytest.raises(UserError, match=r"written out in full|over 50,000 steps"):
        steps(recipe="r.yml")
