"""A study's runs as a store holds them: finding, checking, viewing and deleting them."""
