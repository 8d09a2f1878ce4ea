"""Writes that arrive one at a time, as a server gets them: a queue, commits in groups, and upkeep."""
