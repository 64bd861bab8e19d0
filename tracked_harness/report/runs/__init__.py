"""How a study is shown in MLflow."""
