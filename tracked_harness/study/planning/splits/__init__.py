"""Where a study's splits come from, and what follows from them."""
