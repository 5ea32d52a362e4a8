"""Streaming text: read, clean, segment, mix and shard."""
