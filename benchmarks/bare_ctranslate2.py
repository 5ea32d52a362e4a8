"""A plain CTranslate2 script, as a peer: `MODEL VOCAB BEAM LONGEST_OUTPUT THREADS INPUT OUTPUT`."""

import sys
from pathlib import Path

import ctranslate2
import sentencepiece

model, vocabulary, beam, longest, threads, source, target = sys.argv[1:]
subwords = sentencepiece.SentencePieceProcessor(vocabulary)
translator = ctranslate2.Translator(model, compute_type="int8", inter_threads=int(threads), intra_threads=1)
pieces = subwords.encode(Path(source).read_text().splitlines(), out_type=str)
results = translator.translate_batch(
    pieces, beam_size=int(beam), max_decoding_length=int(longest), max_batch_size=32
)
Path(target).write_text("".join(subwords.decode(result.hypotheses[0]) + "\n" for result in results))
