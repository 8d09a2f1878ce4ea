"""Showing things to people: sheets, thumbnails, reports and text."""
