"""An export's README: the model's card, and a section on how to use the export."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import yaml

from marian_wmt.engine.ct2.decoder import PATIENCE
from marian_wmt.model.ensemble import ModelEnsemble
from marian_wmt.model.folder import CARD_FILE

_HEADING = "## This export"
_USAGE = {
    "ctranslate2": """\
```python
import ctranslate2
import sentencepiece

translator = ctranslate2.Translator(folder)
source = sentencepiece.SentencePieceProcessor(f"{{folder}}/source.spm")
target = sentencepiece.SentencePieceProcessor(f"{{folder}}/target.spm")
pieces = {pieces}
search = dict(beam_size={beam}, length_penalty={normalize}, patience={patience}, disable_unk=True)
results = translator.translate_batch(pieces, max_batch_size=32{prefix}, **search)
translations = [target.decode(result.hypotheses[0]) for result in results]
```

The weights are int8. CTranslate2 reads no search settings from a folder, so pass these.
Without `patience`, it ends its search sooner than Marian does, on shorter translations.""",
    "transformers": """\
```python
from transformers import MarianMTModel, MarianTokenizer

tokenizer, model = MarianTokenizer.from_pretrained(folder), MarianMTModel.from_pretrained(folder)
outputs = model.generate(**tokenizer({texts}, return_tensors="pt", padding=True))
translations = tokenizer.batch_decode(outputs, skip_special_tokens=True)
```

`save_pretrained` drops Marian's positional encodings for those of transformers, which differ a little.""",
    "marian": """\
```sh
marian-decoder -c decoder.yml < source.txt > translations.txt
```

That decodes on one core. For a GPU, add `--cpu-threads 0 --devices 0`.
Marian drops a last line that has no newline.""",
}


def write_card(
    ensemble: ModelEnsemble,
    library: str,
    manual_tags: tuple[Sequence[str], Sequence[str]],
    left_behind: Sequence[str],
    folder: Path,
) -> None:
    """Write the README of an export, and copy the model's licence if it has one."""
    model, (source_tags, target_tags) = ensemble.first, manual_tags
    own = model.path / CARD_FILE
    title = f"# {'-'.join(model.languages or ['A'])} translation model"
    card = own.read_text("utf-8-sig", "replace").partition(_HEADING)[0] if own.is_file() else title
    pieces, start = "source.encode(sentences, out_type=str)", "".join(f"{tag} " for tag in source_tags)
    paragraphs = [
        _with_header_for(card, library, whole=not model.record.layers).rstrip(),
        _HEADING,
        f"This folder holds the model's network for {library}. Give it one sentence at a time, in Unicode "
        "NFC and with plain spaces. Any scores above are of the whole model, and the export leaves behind:",
        "\n".join(f"- {part}" for part in left_behind),
        _USAGE[library].format(
            pieces=f"[{list(source_tags)!r} + line for line in {pieces}]" if source_tags else pieces,
            texts=f"[{start!r} + line for line in sentences]" if source_tags else "sentences",
            prefix=f", target_prefix=[{list(target_tags)!r}] * len(pieces)" if target_tags else "",
            beam=model.beam,
            patience=PATIENCE,
            normalize=model.normalize,
        ),
    ]
    languages = [tag for tag in ensemble.source.tags if tag.startswith(">>")]
    if source_tags:
        paragraphs.append(f"Each source must start with `{start.strip()}`, as a word of its own.")
    elif len(languages) > 1:
        paragraphs.append(f"Each source must start with its target language, such as `{languages[0]}`.")
    paragraphs.append("`marian-wmt translate` also takes this folder.")
    (folder / CARD_FILE).write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
    if (model.path / "LICENSE").is_file():
        shutil.copyfile(model.path / "LICENSE", folder / "LICENSE")


def _with_header_for(card: str, library: str, whole: bool) -> str:
    """Name the library in a card's YAML header. Its scores stay only if the export is the whole model."""
    if not (found := re.match(r"---\n(.*?\n)---\n", card, re.DOTALL)):
        return card
    try:
        header = yaml.safe_load(found[1]) | {"library_name": library}
    except (yaml.YAMLError, TypeError):
        return card
    if not whole:
        header.pop("model-index", None)
    return f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True)}---\n{card[found.end() :]}"
