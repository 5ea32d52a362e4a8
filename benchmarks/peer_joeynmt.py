"""JoeyNMT's side of `peer.py`, which runs this with JoeyNMT's own Python in a folder of the corpus's files.

JoeyNMT stops and saves by updates, so a hook on PyTorch's optimiser does both by the CPU clock.
"""

import argparse
import time
from pathlib import Path

import sentencepiece
import torch
from joeynmt.config import BaseConfig, load_config, parse_global_args
from joeynmt.prediction import predict, prepare
from joeynmt.training import TrainManager

PIECES = 4000  # joint, as in JoeyNMT's demo notebook
EVERY = 10  # CPU seconds between checkpoints
AVERAGED = 5  # as many as its IWSLT settings keep


def learn_pieces() -> None:
    sentencepiece.SentencePieceTrainer.train(
        input="train.cs,train.en",
        model_prefix="pieces",
        model_type="bpe",
        vocab_size=PIECES,
        character_coverage=1.0,
        num_threads=1,
        unk_id=0,
        pad_id=1,
        bos_id=2,
        eos_id=3,
    )
    pieces = [line.split("\t")[0] for line in Path("pieces.vocab").read_text("utf-8").splitlines()]
    Path("pieces.txt").write_text("\n".join(pieces) + "\n", "utf-8")


def train(args: BaseConfig, seconds: int) -> None:
    """Train for `seconds`, and save the weights after N seconds as `N.weights`."""
    model, train_data, dev_data, _ = prepare(args, rank=0, mode="train")
    trainer = TrainManager(
        rank=0,
        model=model,
        model_dir=args.model_dir,
        device=args.device,
        autocast=args.autocast,
        seed=args.seed,
        train_args=args.train,
    )
    start, due = time.process_time(), EVERY

    def after_update(*_: object) -> None:
        nonlocal due
        if time.process_time() - start >= due:
            torch.save(model.state_dict(), args.model_dir / f"{due}.weights")
            trainer.stats.is_max_update = due >= seconds
            due += EVERY

    trainer.optimizer.register_step_post_hook(after_update)
    trainer.train_and_validate(train_data, dev_data)


def translate(args: BaseConfig, points: list[int]) -> None:
    """Write `dev.N` for each point, and `test.N` for the last, with the mean of the checkpoints up to it."""
    model, _, dev_data, test_data = prepare(args, rank=0, mode="test")
    for name, data, seconds in [
        *(("dev", dev_data, point) for point in points),
        ("test", test_data, points[-1]),
    ]:
        latest = range(seconds, 0, -EVERY)[:AVERAGED]
        saves = [torch.load(args.model_dir / f"{second}.weights") for second in latest]
        model.load_state_dict({key: torch.stack([save[key] for save in saves]).mean(0) for key in saves[0]})
        _, _, lines, *_ = predict(model, data, args.device, n_gpu=0, args=args.test, autocast=args.autocast)
        Path(f"{name}.{seconds}").write_text("\n".join(lines) + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("points", type=int, nargs="+", help=f"rising CPU seconds, in multiples of {EVERY}")
    options = parser.parse_args()
    Path("model").mkdir()
    learn_pieces()
    train(parse_global_args(load_config(options.config), mode="train"), options.points[-1])
    translate(parse_global_args(load_config(options.config), mode="test"), options.points)


if __name__ == "__main__":
    main()
