"""Setting spare files aside, and putting them back. No other code moves a file of the user's."""
