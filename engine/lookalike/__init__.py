"""Find images by their content."""
