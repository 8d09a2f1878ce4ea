"""What an index knows: its items, fields, folders and models."""
