"""A recipe names a COMET model by a path beside it, or by a published name."""

from planned import steps, write_corpora
from tiny_comet import tiny_comet


def test_a_path_is_relative_to_the_recipe_and_a_published_name_is_no_path(tmp_path):
    folder = tiny_comet(tmp_path / "recipes" / "kiwi")
    (recipe := tmp_path / "recipes" / "r.yml").write_text(
        "extends: cs-en-tbt\n"
        "steps: {reranked: {comet_model: kiwi, metric: chrf}, report: {comet_model: Unbabel/wmt22-comet-da}}"
    )
    plan = steps(recipe=recipe, data=write_corpora(tmp_path / "data"), out=tmp_path / "run")
    assert (plan["reranked"].comet_model.name, plan["reranked"].metric) == (str(folder), "chrf")
    assert plan["report"].settings()["comet_model"] == {"key": "wmt22-comet-da"}
