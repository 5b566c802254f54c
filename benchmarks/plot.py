"""Draws how many times faster than each peer mrskew was."""

PANELS = [
    ("-r local, 40 MB", "stock mrjob"),
    ("-r local, 400 MB", "stock mrjob"),
    ("-r hadoop, 400 MB", "stock mrjob"),
    ("-r local, 40 MB", "PySpark RDDs"),
    ("-r local, 400 MB", "PySpark RDDs"),
]


def draw(ratios, path):
    import matplotlib
    from matplotlib.figure import Figure

    panels = [(title, peer) for title, peer in PANELS if title in ratios]
    figure = Figure(figsize=(2 + 2.1 * len(panels), 2.8), layout="constrained")
    for axes, (title, peer) in zip(
        figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0], panels
    ):
        bars = axes.barh(list(ratios[title][peer]), list(ratios[title][peer].values()), color="#3b6ea5")
        axes.bar_label(bars, fmt="%.1fx", padding=2, fontsize=9)
        axes.axvline(1, color="gray", linewidth=0.8)
        axes.set_title(f"against {peer}\n{title}", fontsize=10)
        axes.margins(x=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    figure.supxlabel("the peer's time over mrskew's, on unedited jobs", fontsize=10)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mrskew"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
