"""A saved model as an MLflow model, with the code that it needs."""
