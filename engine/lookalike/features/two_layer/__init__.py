"""The features of Salih and Abdulla, 2021."""
