"""What LMDB holds, which is the truth: tables, columns and transactions."""
