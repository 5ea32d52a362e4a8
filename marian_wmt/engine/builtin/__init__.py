"""The built-in engine: search and scoring with post-norm Transformers, on x86-64 CPUs that have AVX2.

`conversion` quantises a model once, and `decoder` hands each batch to one compiled function, in the
structures of `structs`. That function runs without Python's lock. Its source is in `kernel/`, which is
imported only to compile it, so that translating needs neither numba nor NumPy.
"""
