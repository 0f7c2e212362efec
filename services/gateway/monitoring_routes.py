"""Routes for whoever runs the platform: Prometheus metrics and the audit trail."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from fastapi import APIRouter, HTTPException, Response
from fastapi.concurrency import run_in_threadpool
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector
from pydantic import BaseModel, Field
from sqlalchemy import select

from services.gateway import overview
from shared.storage.database import transaction
from shared.storage.tables import api_keys, audit_trail
from shared.storage.vitals import vitals
from shared.web.auth import Admin, Reader
from shared.web.schemas import Page, PageSize, Serial, page_of

router = APIRouter(tags=["platform"])


@dataclass
class _Gathered(Collector):
    answers: dict[str, dict[str, str] | None]

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("hazecast_service_up", "Whether the service answers.", labels=["service"])
        for service, answer in self.answers.items():
            up.add_metric([service], answer is not None)
        yield up
        families: dict[str, Metric] = {}
        # Services that are mounted together give the same process's figures.
        for process, text in {
            each["process"]: each["text"] for each in self.answers.values() if each
        }.items():
            for family in text_string_to_metric_families(text):
                merged = families.setdefault(
                    family.name, Metric(family.name, family.documentation, family.type)
                )
                merged.samples += [
                    each._replace(labels=each.labels | {"process": process}) for each in family.samples
                ]
        yield from families.values()
        with transaction() as connection:
            for vital in vitals(connection):
                gauge = GaugeMetricFamily(f"hazecast_{vital.name}", vital.meaning, labels=vital.labels)
                for *labels, value in vital.rows:
                    gauge.add_metric(labels, float(value))
                yield gauge


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(caller: Reader) -> Response:
    """For Prometheus, from every service."""
    if caller.limited_to:
        raise HTTPException(403, "this needs a key that is not limited to a network")
    text = await run_in_threadpool(generate_latest, _Gathered(await overview.process_metrics()))
    return Response(text, media_type=CONTENT_TYPE_LATEST)


class Action(BaseModel):
    id: int
    time: datetime
    key: int
    key_name: str
    action: str = Field(examples=["POST /v1/models/3/promote"])
    details: str | None = Field(description="The start of its JSON body, without addresses.")
    status: int
    request: str = Field(description="Its id in the logs.")


@router.get("/v1/audit")
def list_actions(caller: Admin, cursor: Serial = 2**63 - 1, limit: PageSize = 100) -> Page[Action]:
    """What admins have asked to change, newest first. A network's admin sees what that network's keys did."""
    query = select(audit_trail, api_keys.c.name.label("key_name")).join(api_keys)
    query = query.where(caller.sees(api_keys.c.network), audit_trail.c.id < cursor).order_by(
        audit_trail.c.id.desc()
    )
    with transaction() as connection:
        found = [Action(**row) for row in connection.execute(query.limit(limit + 1)).mappings()]
    return page_of(found, limit, lambda action: action.id)
