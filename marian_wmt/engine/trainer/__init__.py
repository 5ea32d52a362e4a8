"""The built-in trainer, which takes the place of `marian train` for plain Transformers on a CPU.

It is a program that reads Marian's config, and writes Marian's checkpoints and log lines. So the same code
starts, watches and resumes both, and the result is an ordinary Marian model. `support` lists its limits.
"""
