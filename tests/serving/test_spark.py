"""An export under ``spark_udf``, on loopback. `make test-spark` installs PySpark and runs it."""

import os
import sys
from importlib.util import find_spec

import pandas as pd
import pytest
from exports import assert_same, new_listings

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (find_spec("pyspark") or os.environ.get("CANET_REQUIRE_SPARK")),
        reason="`make test-spark` installs PySpark",
    ),
]


@pytest.fixture
def spark(tmp_path, monkeypatch):
    from pyspark.sql import SparkSession

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
    }
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.mark.filterwarnings("ignore::canet.CaNetWarning")
def test_spark_gives_the_estimators_numbers(spark, listing_model, listing_export):
    import mlflow.pyfunc
    from pyspark.sql.functions import struct

    rows = new_listings()
    typed = rows.assign(rooms=rows["rooms"].astype("Int64"))
    typed["sold"] = pd.to_datetime(typed["sold"]).dt.date
    typed.reset_index(names="row").to_parquet("new.parquet")
    table = spark.read.parquet("new.parquet").repartition(2)
    assert {"bigint", "boolean", "date", "double", "string"} == set(dict(table.dtypes).values())
    for asked in ({}, {"level": 0.6, "side": "upper"}, {"within": "10%", "accept": 0.7}):
        predict = mlflow.pyfunc.spark_udf(spark, str(listing_export), params=asked)
        scored = table.withColumn("interval", predict(struct(*table.columns)))
        found = [row.interval.asDict() for row in sorted(scored.collect(), key=lambda r: r.row)]
        # The network works in single precision, whose rounding depends on the size of a batch.
        assert_same(found, listing_model.predict_interval(rows, **asked), rtol=1e-6)
