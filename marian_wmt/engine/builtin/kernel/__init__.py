"""The source of the built-in engine's compiled function, from the top down.

`__main__` calls `search` (with `sampling`) or `scoring`, which grow a trie of target prefixes and give its
new nodes to `transformer`. That is built of `linear` and `rows`, in the dialect of `vectors` and `pointers`.

This code checks no bounds and allocates nothing: `workspace` makes room for the worst case. Every row is
computed by the same instructions wherever it stands, so no result depends on the rest of its batch.
"""
