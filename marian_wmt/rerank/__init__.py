"""Combine systems by reranking their n-best lists."""
