"""The chart of table.py: our speed relative to the best peer, with a row for each job."""

from statistics import geometric_mean

import matplotlib
from matplotlib.figure import Figure

LABELS = {
    "grad": "log posterior and gradient",
    "vb_step": "variational step",
    "predict": "prediction",
    "predict_1row": "prediction, one row, bfloat16",
    "layer_forward": "one layer, forward",
    "layer_backward": "one layer, backward",
    "sampler_passes": "the sampler's other passes",
    "vb_passes": "variational draw and update",
    "mixture_grad": "mixture likelihood and gradient",
    "lookup_forward": "look-up layer, forward",
    "lookup_backward": "look-up layer, backward",
    "t_logp_grad": "Student-t density and gradient",
    "t_sample_3": "Student-t draw, ν = 3",
    "t_sample_4.5": "Student-t draw, ν = 4.5",
}
TICKS = (0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 10, 20, 50, 100)
BLUE, INK = "#2b6cb0", "#1a202c"


def draw(us, ratios, path):
    figure = Figure(figsize=(8, 1.5 + 0.36 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    rows, means = range(len(ratios)), [geometric_mean(values) for values in ratios.values()]
    points = [(ratio, row) for row, values in enumerate(ratios.values()) for ratio in values]
    x, y = zip(*points)
    axes.scatter(x, y, s=36, color=BLUE, alpha=0.5, linewidths=0, label="one shape")
    axes.scatter(means, rows, s=200, color=INK, marker="|", label="geometric mean")
    axes.axvline(1, color="0.4", linewidth=1)

    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}×" for tick in TICKS])
    axes.set_xlim(min(1, *x) / 1.15, max(1, *x) * 1.15)
    axes.set_yticks(rows, [LABELS[job] for job in ratios])
    axes.set_ylim(len(ratios) - 0.5, -0.5)
    right = axes.secondary_yaxis("right")
    right.set_yticks(rows, [f"{mean:.2f}×" for mean in means], fontweight="bold")
    for side in (axes, right):
        side.tick_params(which="both", length=0, pad=6)
        side.spines[:].set_visible(False)
    axes.minorticks_off()
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.set_title(f"Speed of {us} over the fastest peer, on one core", loc="left", pad=10)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    # Without a date or random ids, the same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "heavytail"}):
        figure.savefig(path, format="svg", metadata={"Date": None})
