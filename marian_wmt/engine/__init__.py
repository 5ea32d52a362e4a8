"""The only code that starts Marian or CTranslate2."""
