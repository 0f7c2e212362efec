"""Routes for making, trying and changing rules."""

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, insert, select, update

from services.alerts import alerts, wording
from services.alerts.endpoints import create_endpoints
from services.alerts.history import PlacedReplay, replay_stored
from services.alerts.rules import Note, Rule, RuleRequest, find_rules
from services.alerts.tables import endpoints, recipients, rules
from shared.alerting.condition import HEALTH
from shared.aqi.catalogue import STANDARDS
from shared.aqi.limits import presets
from shared.errors import ConflictError, InputError, NotFoundError
from shared.readings.stations import Id, Name
from shared.storage.database import lock, transaction
from shared.storage.keys import Caller
from shared.storage.networks import standard_of, stations_of
from shared.storage.outbox import announce
from shared.web.auth import Admin
from shared.web.limits import Turn
from shared.web.schemas import Body, Instant, Page, PageSize, Serial, page_of

MAX_RULES = 5000  # of one network

router = APIRouter(prefix="/v1/alert-rules", tags=["alerts"])


class NewRule(Rule):
    secret: str | None = Field(description="Verifies the webhook's signatures. Shown this once.")


class RuleChange(Body):
    name: Name | None = None
    note: Note | None = None
    enabled: bool | None = None


class Preset(BaseModel):
    id: str
    variable: str
    average: str
    threshold: float = Field(description="In µg/m³.")
    running: int


@router.post("", status_code=201)
def create_rule(request: RuleRequest, caller: Admin) -> NewRule:
    """It looks at the current readings or forecast at once."""
    request.check()
    with transaction() as connection:
        network, condition = request.placed(connection, caller)
        held = select(func.count()).where(rules.c.network == network, rules.c.deleted_at.is_(None))
        if connection.execute(held).scalar_one() >= MAX_RULES:
            raise ConflictError(f"network {network!r} already has {MAX_RULES:,} rules")
        usable = select(endpoints.c.id).where(
            endpoints.c.network == network, endpoints.c.forecasts_after.is_(None)
        )
        if unknown := set(request.endpoints) - set(connection.scalars(usable)):
            raise InputError(
                f"endpoints: network {network!r} has no endpoint {min(unknown)} that takes alerts"
            )
        row = request.model_dump(include={"station", "note", "enabled"}) | {
            "network": network,
            "name": request.name or wording.title(condition),
            "condition": condition.model_dump(mode="json"),
            "public": request.public and condition.variable not in HEALTH,
        }
        rule = connection.execute(insert(rules).values(row).returning(rules.c.id)).scalar_one()
        made = create_endpoints(connection, request, network=network)
        for endpoint in {*request.endpoints, *(each.id for each in made)}:
            connection.execute(insert(recipients).values(rule=rule, endpoint=endpoint))
        announce(connection, network, "alerts")
        return NewRule(**dict(_rule(connection, rule, caller)), secret=made[0].secret if made else None)


@router.get("")
def list_rules(
    caller: Admin, network: Id | None = None, cursor: Serial = 0, limit: PageSize = 1000
) -> Page[Rule]:
    with transaction() as connection:
        found = find_rules(
            connection, caller.sees(rules.c.network, network), rules.c.id > cursor, limit=limit + 1
        )
    return page_of(found, limit, lambda rule: rule.id)


@router.get("/presets")
def list_presets(caller: Admin, network: Id | None = None) -> Page[Preset]:
    """The WHO's and the EU's levels, and those of the network's standard."""
    with transaction() as connection:
        known = presets(STANDARDS[standard_of(connection, caller.network(network))])
    items = [
        Preset(
            id=name,
            variable=limit.pollutant,
            average=limit.average,
            threshold=limit.level,
            running=limit.running,
        )
        for name, limit in known.items()
    ]
    return Page(items=items, next=None)


class ReplayRequest(RuleRequest):
    start: Instant | None = Field(None, alias="from", description="Default: 90 days before `to`.")
    end: Instant | None = Field(None, alias="to", description="Default: the end of the readings.")


@router.post("/replay")
def replay_rule(request: ReplayRequest, caller: Admin, _: Turn) -> PlacedReplay:
    """What a rule would have done, beside persistence. Nothing is stored or sent."""
    if request.start and request.end and request.start >= request.end:
        raise InputError("`from` must be before `to`")
    with transaction() as connection:
        network, condition = request.placed(connection, caller)
        stations = [each for each in stations_of(connection, network) if request.station in (None, each.id)]
        return replay_stored(connection, condition, stations, request.start, request.end)


def _rule(connection: Connection, rule_id: int, caller: Caller) -> Rule:
    if not (found := find_rules(connection, rules.c.id == rule_id, caller.sees(rules.c.network))):
        raise NotFoundError(f"unknown rule {rule_id}")
    return found[0]


@router.get("/{rule_id:int}")
def get_rule(rule_id: Serial, caller: Admin) -> Rule:
    with transaction() as connection:
        return _rule(connection, rule_id, caller)


@router.patch("/{rule_id:int}")
def change_rule(rule_id: Serial, change: RuleChange, caller: Admin) -> Rule:
    """Switching it off withdraws its open alerts. For another condition, make another rule."""
    with transaction() as connection:
        changes = {
            name: value
            for name, value in change.model_dump(exclude_unset=True).items()
            if value is not None or name == "note"
        }
        _change(connection, _rule(connection, rule_id, caller), changes)
        return _rule(connection, rule_id, caller)


@router.delete("/{rule_id:int}", status_code=204)
def delete_rule(rule_id: Serial, caller: Admin) -> None:
    """Its open alerts are withdrawn. Its past alerts and its endpoints stay."""
    with transaction() as connection:
        _change(connection, _rule(connection, rule_id, caller), {"enabled": False, "deleted_at": func.now()})


def _change(connection: Connection, rule: Rule, changes: dict[str, object]) -> None:
    lock(connection, f"alerts {rule.network}")
    if changes.get("enabled") is False:
        changes["observed_to"] = None
        for episode in alerts.open_episodes(connection, rule).values():
            alerts.close(connection, rule, episode, "withdrawn", "The rule was switched off.")
    if changes:
        connection.execute(update(rules).where(rules.c.id == rule.id).values(changes))
        announce(connection, rule.network, "alerts")
