"""Filter parallel and monolingual text."""
