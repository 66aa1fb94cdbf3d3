"""The built-in data sets."""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError

from canet.data.schemes import scheme_of
from canet.data.sets import synthetic
from canet.data.sets.dataset import Dataset
from canet.data.sets.download import fetch
from canet.data.tables.strings import read_csv
from canet.errors import CaNetError, require_choice, require_number

_UCI = "https://archive.ics.uci.edu"
_TEST_SHARE = 0.2


@dataclass(frozen=True)
class Benchmark:
    file: str
    url: str
    md5: str
    shape: tuple[int, int]  # rows and columns of the file
    credit: str
    target: int = -1
    separator: str = ","
    names: str = ""  # for a file with no header
    drop: tuple[str, ...] = ()


BENCHMARKS = {
    "boston": Benchmark(
        "housing.data",
        f"{_UCI}/ml/machine-learning-databases/housing/housing.data",
        "d4accdce7a25600298819f8e28e8d593",
        (506, 14),
        "Harrison and Rubinfeld (1978). Its column B is derived from race: use this set only to "
        "compare with published results",
        separator=r"\s+",
        names="CRIM ZN INDUS CHAS NOX RM AGE DIS RAD TAX PTRATIO B LSTAT MEDV",
    ),
    "concrete": Benchmark(
        "Concrete_Data.xls",
        f"{_UCI}/static/public/165/concrete+compressive+strength.zip",
        "eba3e28907d4515244165b6b2c311b7b",
        (1030, 9),
        "Yeh (1998)",
    ),
    "energy": Benchmark(
        "ENB2012_data.xlsx",
        f"{_UCI}/static/public/242/energy+efficiency.zip",
        "2018fb7b50778fdc1304d50a78874579",
        (768, 10),
        "Tsanas and Xifara (2012)",
        drop=("Y2",),
    ),
    "kin8nm": Benchmark(
        "kin8nm.csv",
        "https://huggingface.co/datasets/torch-uncertainty/kin8nm/raw/main/kin8nm.csv",
        "df08c665b7665809e74e32b107836a3a",
        (8192, 9),
        "Delve; OpenML 189",
    ),
    "plant": Benchmark(
        "Folds5x2_pp.xlsx",
        f"{_UCI}/static/public/294/combined+cycle+power+plant.zip",
        "f5065a616eae05eb4ecae445ecf6e720",
        (9568, 5),
        "Tüfekci and Kaya (2014)",
    ),
    "protein": Benchmark(
        "CASP.csv",
        f"{_UCI}/static/public/265/physicochemical+properties+of+protein+tertiary+structure.zip",
        "37bcb77a8abad274a987439e6a3de632",
        (45730, 10),
        "Rana (2013)",
        target=0,
    ),
    "wine": Benchmark(
        "winequality-red.csv",
        f"{_UCI}/static/public/186/wine+quality.zip",
        "0ddfa7a9379510fe7ff88b9930e3c332",
        (1599, 12),
        "Cortez et al. (2009)",
        separator=";",
    ),
    "yacht": Benchmark(
        "yacht_hydrodynamics.data",
        f"{_UCI}/static/public/243/yacht+hydrodynamics.zip",
        "4e6727f462779e2d396e8f7d2ddb79a3",
        (308, 7),
        "Gerritsma et al. (1981)",
        separator=r"\s+",
        names="buoyancy prismatic length/displacement beam/draught length/beam Froude resistance",
    ),
}
NAMES = (*synthetic.GENERATORS, "diabetes", *BENCHMARKS)


def load_dataset(name: str, split: int = 0) -> Dataset:
    require_choice("data", name, NAMES)
    require_number("data.split", split, 0, whole=True)
    if name in synthetic.GENERATORS:
        return replace(synthetic.generate(name, split), published=True)
    if name == "diabetes":
        from sklearn.datasets import load_diabetes  # slow to import, and seldom needed

        features, target = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        credit = "Efron et al. (2004), as shipped with scikit-learn"
    else:
        source = BENCHMARKS[name]
        features = _read(source, fetch(source.file, source.url, source.md5))
        target, credit = features.pop(features.columns[source.target]), source.credit
    features, target = features.reset_index(drop=True), target.reset_index(drop=True)
    train, test = scheme_of(len(target)).test_rows(split, _TEST_SHARE)
    notes = [f"Data: {credit}."]
    return Dataset(name, features, target, train, test, split, notes=notes, published=True)


def _read(source: Benchmark, path: Path) -> pd.DataFrame:
    damaged = CaNetError(
        f"{path} is not the published table of {source.shape[0]:,} rows and {source.shape[1]} "
        "columns; remove it and it will be downloaded again"
    )
    try:
        if path.suffix in (".xls", ".xlsx"):
            table = pd.read_excel(path, engine="calamine")
        else:
            table = read_csv(path, sep=source.separator, names=source.names.split() or None)
        table = table.dropna(how="all").dropna(how="all", axis=1).astype(float)
    except (ValueError, CalamineError, zipfile.BadZipFile) as error:
        raise damaged from error
    if table.shape != source.shape or table.isna().any(axis=None):
        raise damaged
    return table.drop(columns=list(source.drop)).rename(columns=str.strip)
