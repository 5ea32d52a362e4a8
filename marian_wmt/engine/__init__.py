"""The engines: the built-in one, and the only code that starts Marian or CTranslate2."""
