"""Files at URLs, through fsspec. It finds the credentials, and nothing here ever sees them."""
