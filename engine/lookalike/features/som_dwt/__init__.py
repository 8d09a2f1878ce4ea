"""The features of Huneiti and Daoud, 2015."""
