"""The indexed originals of one picture, video or document."""
