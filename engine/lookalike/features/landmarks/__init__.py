"""Short codes for spots of a picture, by which copies are found."""
