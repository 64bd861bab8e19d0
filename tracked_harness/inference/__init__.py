"""From scores and predictions to intervals, gaps and a recommendation. It gives fields and codes, and no sentences."""

# Raise this with any change to what a released version concluded from the same predictions.
METHOD = 3
