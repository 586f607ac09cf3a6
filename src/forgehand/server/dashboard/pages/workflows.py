"""How well phased workflows do."""

import time
from collections import defaultdict

from forgehand.server.dashboard.pages.page import Data, moment
from forgehand.server.dashboard.pages.period import DAY, STEPS, InPeriod
from forgehand.server.service import Service
from forgehand.workflows.kpis import figures, kpis, read_runs

_WEEK = 7 * DAY


def load(service: Service, query: InPeriod) -> Data:
    runs, now = read_runs(service.database, query.start or 0), time.time()
    start = query.start or (runs[0].started_at if runs else now) // DAY * DAY
    width = _WEEK if query.period == "all" else STEPS[query.period][1]
    by_step = defaultdict(list)
    for run in runs:
        by_step[int((run.started_at - start) // width)].append(run)
    points = [
        {"start": moment(start + step * width), **figures(by_step[step]).model_dump()}
        for step in range(int((now - start) // width) + 1)
    ]
    totals = kpis(runs).model_dump(exclude={"weeks"})
    return {"period": query.period, "step_seconds": width, "points": points, **totals}
