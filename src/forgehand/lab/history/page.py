"""A benchmark as one page, with no script and nothing to fetch."""

from math import ceil, floor, log10

from forgehand.lab.history import wording
from forgehand.lab.history.records import Benchmark
from forgehand.publish.wording import money
from forgehand.result import Result
from forgehand.templating import render, templates


def to_page(result: Result) -> str:
    benchmark = Benchmark.of(result)
    dearest = max((score.cost_usd.high for score in benchmark.scores if score.cost_usd), default=0)
    page = templates(__package__).overlay(autoescape=True).get_template("benchmark.html")
    return page.render(
        result=result,
        benchmark=benchmark,
        ticks=_ticks(dearest or 0.01),
        shared_style=render("forgehand.lab.report", "report.css"),
        wording=wording,
        money=money,
    )


def _ticks(largest: float) -> list[float]:
    """Round numbers from 0 to just past the largest."""
    unit = 10.0 ** floor(log10(largest / 5))
    step = next(size * unit for size in (1, 2, 5, 10) if largest / (size * unit) <= 6)
    return [round(number * step, 12) for number in range(ceil(largest * 1.02 / step) + 1)]
