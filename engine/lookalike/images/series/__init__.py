"""Files of several pictures: videos, PDFs, animations and multi-page TIFFs."""
