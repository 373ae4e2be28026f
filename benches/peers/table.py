"""Prints run.sh's output as Markdown tables, with each peer's best time over variants and runs."""

import argparse
import collections
import fileinput
import sys
from statistics import geometric_mean
from typing import NamedTuple

US = "heavytail/"
# The others spend their time outside matrix products.
FMA_BOUND = ("grad", "predict", "layer_forward", "layer_backward")
RIVALS = {"grad": {"JAX": "jax", "torch.compile": "torch-compile"}}


class Result(NamedTuple):
    time: float
    rate: float


def elementwise(job):
    return job.startswith(("t_", "lookup_", "mixture_")) or job.endswith("_passes")


def read(lines):
    """results[job][shape][peer], and the FMA peak of each of our backends."""
    results = collections.defaultdict(lambda: collections.defaultdict(dict))
    peaks = {}
    for line in lines:
        try:
            peer, job, shape, microseconds, rate = line.split("\t")
            result = Result(float(rate if elementwise(job) else microseconds), float(rate))
        except ValueError:
            sys.exit(f"{lines.filename()}, line {lines.filelineno()}: not a result")
        if peer == "cpu":
            if job in ("fma_avx2", "fma_avx512") and shape == "normal":
                backend = US + job.removeprefix("fma_")
                peaks[backend] = max(peaks.get(backend, 0), result.rate)
            continue
        if not peer.startswith(US):
            peer = peer.partition("/")[0]
        job, _, draws = job.partition("/")
        cells = results[job][f"{shape} ({draws} draws)" if draws else shape]
        cells[peer] = min(cells.get(peer, result), result)
    return results, peaks


def fastest(cells, us, prefix=""):
    """The fastest peer whose name starts with the prefix, if any. Against f32, only those in f32."""
    peers = [peer for peer in cells if peer.startswith(prefix) and not peer.startswith(US)]
    peers = [peer for peer in peers if not (us.endswith("/f32") and peer.endswith("-bf16"))]
    return min(peers, key=cells.get, default=None)


def speedup(cells, us, peer):
    return cells[peer].time / cells[us].time if us in cells and peer else None


def names(rows):
    return list(dict.fromkeys(peer for cells in rows.values() for peer in cells))


def time(cells, peer):
    if peer not in cells:
        return ""
    value = cells[peer].time
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def summarised(values, style):
    """A column of values, and then their geometric mean."""
    present = [value for value in values if value]
    mean = f"**{style.format(geometric_mean(present))}**" if present else ""
    return [style.format(value) if value else "" for value in values] + [mean]


def comparison(job, rows, us, peak):
    """The columns that set one of our backends against the peers."""
    all_cells = [cells for cells in rows.values() if us in cells]
    shapes = [shape for shape, cells in rows.items() if us in cells]
    columns = [("shape", [*shapes, "**geometric mean**"])]
    columns.append((us, [time(cells, us) for cells in all_cells] + [""]))
    for title, prefix in {"best peer": "", **RIVALS.get(job, {})}.items():
        pairs = [(cells, fastest(cells, us, prefix)) for cells in all_cells]
        if not any(peer for _, peer in pairs):
            continue
        if not prefix:
            columns.append((title, [peer or "" for _, peer in pairs] + [""]))
        columns.append((title if prefix else "its time", [time(*pair) for pair in pairs] + [""]))
        ratios = [speedup(cells, us, peer) for cells, peer in pairs]
        columns.append(("ratio", summarised(ratios, "{:.2f}×")))
    if peak and job in FMA_BOUND:
        shares = [cells[us].rate / peak for cells in all_cells]
        columns.append(("share of peak", summarised(shares, "{:.0%}")))
    return columns


def every_peer(rows):
    times = [(peer, [time(cells, peer) for cells in rows.values()]) for peer in names(rows)]
    return [("shape", list(rows)), *times]


def print_table(job, columns):
    print(f"\n### `{job}`, {'ns per weight or row' if elementwise(job) else 'µs'}\n")
    titles, values = zip(*columns)
    alignments = ["---" if title in ("shape", "best peer") else "--:" for title in titles]
    for row in [titles, alignments, *zip(*values)]:
        print("|", " | ".join(row), "|")


def chart_ratios(results):
    """The first of our backends in the results, and its speed-ups over the best peer by job."""
    ours = (peer for rows in results.values() for peer in names(rows) if peer.startswith(US))
    us, ratios = next(ours, "").removesuffix("/bf16"), collections.defaultdict(list)
    for job, rows in results.items():
        for cells in rows.values():
            own = us if us in cells else us + "/bf16"
            if ratio := speedup(cells, own, fastest(cells, own)):
                ratios[job].append(ratio)
    if not ratios:
        sys.exit("no chart: no job and shape has results from both heavytail and a peer")
    return us, ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", metavar="FILE.tsv", help="standard input if none")
    parser.add_argument("--every-peer", action="store_true", help="give each peer a column")
    parser.add_argument("--chart", metavar="FILE.svg", help="also draw the ratios")
    args = parser.parse_args()
    with fileinput.input(args.files) as lines:
        results, peaks = read(lines)
    for us, peak in peaks.items():
        print(f"- FMA peak with {us.removeprefix(US)}: {peak:.0f} GFLOP/s")
    for job, rows in results.items():
        ours = [peer for peer in names(rows) if peer.startswith(US)]
        if args.every_peer or not ours:
            print_table(job, every_peer(rows))
            continue
        for us in ours:
            print_table(job, comparison(job, rows, us, peaks.get(us)))
    if args.chart:
        from chart import draw  # Only the chart needs matplotlib.

        draw(*chart_ratios(results), args.chart)


if __name__ == "__main__":
    main()
