"""Do the 95% intervals hold the truth, are equal algorithms called equal, and are real gaps found?

Each data set has two blocks of features that are equally informative, so one learner on either block gives two
algorithms with exactly the same expected score. The truth is measured apart from the product: each learner is
fitted on a study's training rows and scored on fresh rows, and that is averaged over all the data sets.

To add a case, add a line to `cases.py`.
"""
