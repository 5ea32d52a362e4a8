import pytest

from marian_wmt.core.errors import UserError
from marian_wmt.training.schedule import Epoch, fitted

EPOCH = Epoch(lines=1000, source_pieces=20_000, target_pieces=10_000)
BATCH = {"mini-batch-words": 190}  # and half a line more: 100 updates an epoch


def fit(**options):
    return fitted(BATCH | {name.replace("_", "-"): value for name, value in options.items()}, lambda: EPOCH)


@pytest.mark.parametrize(
    ("after", "least", "updates"),
    [
        ("4e", 1, 400),
        ("4e,300u", 1, 300),
        ("4e,6000u", 1500, 1500),
        ("4e,60u", 1500, 60),
        ("60u", 1500, 60),
        ("25kt", 1500, 250),
    ],
)
def test_the_first_limit_ends_it_and_only_epochs_are_lifted(after, least, updates):
    assert fit(after=after, min_updates=least)["after"] == f"{updates}u"


def test_shares_become_updates_and_never_none():
    options = fit(after="4e", save_freq="1.5%", disp_freq="0.01 %", lr_decay_inv_sqrt=["50%"], lr_warmup=7)
    counts = {"save-freq": 6, "disp-freq": 1, "lr-decay-inv-sqrt": [200], "lr-warmup": 7}
    assert options == BATCH | counts | {"after": "400u"}


def test_a_batch_of_lines_counts_too():
    assert fitted({"mini-batch": 50, "after": "3e", "save-freq": "10%"}, lambda: EPOCH)["save-freq"] == 6


def test_fitted_batches_keep_their_limits_and_take_shares_of_the_updates():
    options = fit(after="1e,1000u", mini_batch_fit=True, min_updates=100, save_freq="10%")
    assert (options["after"], options["save-freq"]) == ("1e,1000u", 100)


def test_options_without_shares_leave_the_data_unread():
    assert fitted({"after": "4e"}, pytest.fail) == {"after": "4e"}


def test_a_sample_gives_the_size_of_an_epoch():
    assert Epoch.like([("a b c", "x"), ("a", "x")], 100) == (100, 300, 200)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"after": "4e", "transformer_dropout": "10%"}, "does not count updates"),
        ({"early_stopping": 5, "save_freq": "10%"}, "need a known length"),
        ({"after": "4e", "mini_batch_fit": True, "save_freq": "10%"}, "give it in updates"),
    ],
)
def test_a_share_of_something_unknown_is_refused(options, message):
    with pytest.raises(UserError, match=message):
        fit(**options)
