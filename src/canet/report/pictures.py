"""The images that a model is surest and least sure of."""

import base64
import io

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.image import imread

from canet.metrics.verdict import format_number
from canet.report.canvas import ORANGE, drawing, panels
from canet.report.page import Section
from canet.report.saved import SavedRun


@drawing
def gallery(rows: pd.DataFrame, title: str) -> Figure:
    figure, axes = panels(2, len(rows) // 2, (1.45, 1.75))
    for axis, row in zip(axes.flat, rows.to_dict("records"), strict=True):
        axis.imshow(imread(io.BytesIO(base64.b64decode(row["png"]))), interpolation="none")
        lower, upper, y = (format_number(row[name]) for name in ("lower", "upper", "y"))
        colour = "black" if row["lower"] <= row["y"] <= row["upper"] else ORANGE
        axis.set_title(f"{lower} to {upper}\noutcome {y}", fontsize=8.5, color=colour)
        axis.set_axis_off()
    figure.suptitle(title, fontsize=10.5)
    return figure


def picture_sections(saved: SavedRun) -> list[Section]:
    rows = pd.read_csv(saved.folder / "pictures.csv")
    figures = {
        "surest": gallery(rows[rows["sure"]], "Surest"),
        "least_sure": gallery(rows[~rows["sure"]], "Least sure"),
    }
    text = "These test images have the narrowest and the widest intervals. A miss is in orange."
    return [Section("The surest and the least sure", text, figures=figures)]
