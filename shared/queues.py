"""Celery on Redis. A message only names a row in PostgreSQL, so losing one loses nothing."""

from functools import cache
from typing import Literal

from celery import Celery

from shared.settings import settings

# A task's name begins with its queue, so long training never holds up a forecast.
Queue = Literal["training", "forecast", "ingestion", "alerts"]


@cache
def celery_app() -> Celery:
    app = Celery("hazecast", broker=settings().secret("redis_url"))
    app.conf.update(
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        # With late acknowledgement a busy worker reserves no task that an idle one could run.
        task_acks_late=True,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 5},
    )
    app.set_default()
    return app


def send(task: str, *arguments: str | int) -> None:
    celery_app().send_task(task, arguments, queue=task.partition(".")[0])
