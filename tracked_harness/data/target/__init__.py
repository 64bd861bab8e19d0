"""From the target column to a task, and to classes or numbers."""
