"""What the server keeps for the review of duplicates."""

from lookalike.web.review.runs import Review

__all__ = ["Review"]
