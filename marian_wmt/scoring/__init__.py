"""BLEU, chrF and TER, with significance."""
