"""What is learnt inside a training set: searches, inner splits and thresholds."""
