"""The record's index in MLflow. No other package imports mlflow."""
