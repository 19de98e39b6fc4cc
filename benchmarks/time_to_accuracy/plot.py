"""Plot the stored error curves in docs/time-to-accuracy.svg: `python plot.py`."""

import matplotlib.pyplot as plt
import pandas as pd
from buildings import BUILDING_FILES, REPOSITORY_ROOT, TABLE_DIRECTORY
from matplotlib.ticker import NullFormatter, ScalarFormatter

ERROR_TICKS = (2, 3, 5, 7, 10, 15, 20, 30, 50, 100)


def load_curve(table_name, building):
    table = pd.read_csv(TABLE_DIRECTORY / f"{table_name}.csv")
    return table[table.building == building]


def plot_output(axes, building, output):
    """Plot the baseline, replayed and live errors of one `output` against the simulation cost."""
    curves = (load_curve(name, building) for name in ("baseline", "replay", "live"))
    baseline, replay, live = (curve[curve.output == output] for curve in curves)
    axes.loglog(baseline.spent, baseline.error, "o-", color="0.4", label="By hand")
    axes.axhline(baseline.error.iloc[-1], color="0.4", ls=":", label="The accuracy to reach")
    axes.loglog(replay.spent, replay.error, "-", color="C0", label="Adaptive, replayed")
    axes.loglog(live.spent, live.error, "D", color="C1", ms=4, label="Adaptive, live")
    axes.set(title=f"{building}: {output}", xticks=[25, 50, 100, 200])
    axes.set(xlabel="Simulation time, in full runs", ylabel="Error, % of standard deviation")
    lower, upper = axes.get_ylim()
    axes.set_yticks([tick for tick in ERROR_TICKS if lower <= tick <= upper])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())


def main():
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "bemsweep", "font.size": 9})
    figure, grid = plt.subplots(len(BUILDING_FILES), 3, figsize=(10, 8), layout="constrained")
    for row, building in zip(grid, BUILDING_FILES, strict=True):
        outputs = load_curve("baseline", building).output.unique()
        for axes in row[len(outputs) :]:
            axes.axis("off")
        for axes, output in zip(row, outputs, strict=False):
            plot_output(axes, building, output)
    grid[-1, -1].legend(*grid[0, 0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.savefig(REPOSITORY_ROOT / "docs/time-to-accuracy.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
