"""Features plus a ranking function, one method a file. `som-dwt` lives in `som_dwt.py`."""
