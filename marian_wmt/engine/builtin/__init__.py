"""The built-in engine: search and scoring with post-norm Transformers, on x86-64 CPUs that have AVX2.

`conversion` quantises a model once, and `loading` maps it into memory. `decoder` gives each batch to a
thread, whose `workspace` hands it to one compiled function in the structures of `structs`. That function runs
without Python's lock. Its source in `kernel/` is imported only to compile it, so translating needs neither
numba nor NumPy.
"""
