"""MLflow's settings, which it reads from the environment."""

import os


def quieten_mlflow() -> None:
    """Call it before MLflow is imported, which would otherwise start its telemetry."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    # Else the lock file of a uv project in the current folder joins an export, torch and all.
    os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")
