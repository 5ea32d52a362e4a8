"""Build, decode and score translation systems on the Marian engine."""
