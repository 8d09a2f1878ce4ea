"""Processes and threads: workers, child processes, BLAS and progress."""
