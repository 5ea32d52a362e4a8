"""Use transformers and CTranslate2 as their own users do, in a process that knows nothing of this package.

They take seconds to import, so each call does a whole list of jobs.
"""

import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path


def in_other_process(job, **arguments):
    """Call a function of this module there, and return its result."""
    command = [sys.executable, "-I", __file__, job.__name__, json.dumps(arguments, default=str)]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def follow_readmes(folders, sources, targets):
    """Run the example in each export's README, and score the targets with what it has loaded."""
    results = {}
    for folder in folders:
        [example] = re.findall(r"```python\n(.*?)```", Path(folder, "README.md").read_text(), re.DOTALL)
        names = {"folder": folder, "sentences": sources}
        exec(example, names)
        if "tokenizer" in names:
            scores = _log_probabilities(names["model"], names["tokenizer"], sources, targets)
        else:
            scored = names["translator"].score_batch(
                names["pieces"], names["target"].encode(targets, out_type=str)
            )
            scores = [result.log_probs for result in scored]
        results[folder] = {"translations": names["translations"], "scores": scores}
    return results


def save_marian_mt(root, subwords, variants, pairs, sources, targets):
    """Have transformers make and save a model of each variant, and say how it scores and translates."""
    import torch
    from transformers import MarianMTModel, MarianTokenizer

    results = {}
    for name, variant in variants.items():
        folder = Path(root, name)
        folder.mkdir()
        torch.manual_seed(1)
        tokenizer = _tokenizer(folder, subwords, variant.get("separate", False), variant.get("tags", []))
        model = _model(tokenizer, variant.get("config", {}))
        if variant.get("train"):
            _train(model, tokenizer, pairs)
        model.generation_config.update(max_length=40, **variant.get("generation", {}))
        _save(model.to(getattr(torch, variant.get("type", "float32"))), folder, variant.get("file"))
        tokenizer.save_pretrained(folder)

        model = MarianMTModel.from_pretrained(folder).float()
        tokenizer = MarianTokenizer.from_pretrained(folder)
        tagged = [" ".join([*variant.get("tags", [])[:1], line]) for line in sources]
        results[name] = {"scores": _log_probabilities(model, tokenizer, tagged, targets)}
        if variant.get("train"):
            outputs = model.generate(**tokenizer(tagged, return_tensors="pt", padding=True))
            results[name]["translations"] = tokenizer.batch_decode(outputs, skip_special_tokens=True)
    return results


def _tokenizer(folder, subwords, separate, tags):
    """As in OPUS-MT, the ids are not those of the SentencePiece models, and `<pad>` comes last."""
    from sentencepiece import SentencePieceProcessor
    from transformers import MarianTokenizer

    models = [SentencePieceProcessor(path) for path in subwords]
    pieces = [model.id_to_piece(list(range(len(model)))) for model in models]
    sides = pieces if separate else [pieces[0] + pieces[1]]
    sides = [sorted({*side, *tags} - {"</s>", "<unk>"}, reverse=True) for side in sides]
    files = [folder / name for name in ("vocab.json", "target_vocab.json")[: len(sides)]]
    for file, side in zip(files, sides, strict=True):
        tokens = ["</s>", "<unk>", "<pad>", *side] if separate else ["</s>", "<unk>", *side, "<pad>"]
        file.write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    copies = [
        shutil.copy(subwords[0], folder / "source.spm"),
        shutil.copy(subwords[1], folder / "target.spm"),
    ]
    languages = {"source_lang": "ces", "target_lang": "gmw" if tags else "eng"}
    return MarianTokenizer(*map(str, (*copies, *files)), separate_vocabs=separate, **languages)


def _model(tokenizer, settings):
    """A small model in which no tensor is left at zero or one, so that each of them counts."""
    import torch
    from transformers import MarianConfig, MarianMTModel

    shape = {"d_model": 32, "max_position_embeddings": 64, "dropout": 0.0, "init_std": 0.1}
    for side in ("encoder", "decoder"):
        shape |= {f"{side}_layers": 1, f"{side}_ffn_dim": 64, f"{side}_attention_heads": 2}
    ids = dict.fromkeys(("pad_token_id", "decoder_start_token_id"), tokenizer.pad_token_id)
    if tokenizer.separate_vocabs:
        shape |= {"decoder_vocab_size": len(tokenizer.target_encoder)}
        shape |= {"share_encoder_decoder_embeddings": False}
    model = MarianMTModel(MarianConfig(vocab_size=tokenizer.vocab_size, **shape | ids | settings))
    for tensor in (
        *(tensor for tensor in model.parameters() if tensor.requires_grad),
        model.final_logits_bias,
    ):
        tensor.data += 0.1 * torch.randn_like(tensor)
    return model


def _batch(tokenizer, sources, targets):
    batch = tokenizer(list(sources), text_target=list(targets), return_tensors="pt", padding=True)
    batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
    return batch


def _train(model, tokenizer, pairs):
    import torch

    optimizer, generator = torch.optim.Adam(model.parameters(), 0.01), random.Random(1)
    batches = [_batch(tokenizer, *zip(*generator.sample(pairs, 32), strict=True)) for _ in range(20)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, 300)
    for batch in batches * 15:
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
        schedule.step()


def _save(model, folder, file):
    import torch

    model.save_pretrained(folder, **{"max_shard_size": "40KB"} if file == "shards" else {})
    if file in ("torch", "older torch"):
        (folder / "model.safetensors").unlink()
        torch.save(
            model.state_dict(), folder / "pytorch_model.bin", _use_new_zipfile_serialization=file == "torch"
        )


def _log_probabilities(model, tokenizer, sources, targets):
    """The log-probability of each target piece, among all but `<pad>`, which Marian does not have."""
    batch = _batch(tokenizer, sources, targets)
    logits = model(**batch).logits.detach()
    logits[..., tokenizer.pad_token_id] = -1e9
    labels = batch["labels"]
    chosen = logits.log_softmax(-1).gather(-1, labels.clamp(min=0)[..., None])[..., 0]
    return [row[real].tolist() for row, real in zip(chosen, labels >= 0, strict=True)]


if __name__ == "__main__":
    import os

    os.environ |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
    assert "marian_wmt" not in sys.modules
