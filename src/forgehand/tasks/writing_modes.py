"""The modes that answer and write. Each is imported only when it starts, so that a review never pays for it."""

from collections.abc import Awaitable, Callable
from functools import partial
from pkgutil import resolve_name

from forgehand.tasks.job import Job

_JOBS = {
    "mention": "mention:mention_job",
    "custom": "mention:mention_job",
    "implement": "implement:implement_job",
    "round": "round:round_job",
    "remember": "remember:remember_job",
    "workflow": "workflow.job:workflow_job",
}


async def _run(name: str, job: Job) -> None:
    from forgehand.tasks.writing import WritingTask

    task = WritingTask(job.host, job.configuration.settings, job.run)
    async with task.softened(job.start.mode or "mention"):
        await resolve_name(f"{__package__}.{name}")(task, job)


WRITING_MODES: dict[str, Callable[[Job], Awaitable[None]]] = {
    mode: partial(_run, name) for mode, name in _JOBS.items()
}
