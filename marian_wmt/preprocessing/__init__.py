"""From raw text to Marian's pieces and back."""
