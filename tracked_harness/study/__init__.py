"""Plans, runs and reopens studies. `tracking` is imported only where it is used, since MLflow is slow to load."""
