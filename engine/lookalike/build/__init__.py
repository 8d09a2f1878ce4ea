"""The offline build: scan, fit, extract, commit. Only the coordinating process writes."""
