"""`hazecast rules`, `alerts` and `endpoints`, and `hazecast replay` on files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from hazecast import terminal
from hazecast.commands.admin import Newest, Only, print_list
from hazecast.commands.arguments import Network, Readings
from hazecast.commands.flags import flags_for
from hazecast.server import call, connect
from shared.alerting.options import ConditionOptions
from shared.aqi.ids import DEFAULT_STANDARD

rules = Typer(help="Alert rules.", no_args_is_help=True)
alerts = Typer(help="The episodes that rules have opened.", no_args_is_help=True)
endpoints = Typer(help="Where messages go.", no_args_is_help=True)

OneStation = Annotated[str | None, Option(help="Default: all of the network's.")]
Webhook = Annotated[str | None, Option(metavar="URL", help="Takes signed JSON.")]
Notify = Annotated[str | None, Option(metavar="URL", help="An Apprise URL, for e-mail or chat.")]
_SKILLS = {
    "caught": "episodes caught",
    "missed": "episodes missed",
    "warnings": "warnings",
    "false_alarms": "false alarms",
    "hours_of_warning": "median hours of warning",
    "critical_success_index": "critical success index",
}


def _created(kind: str, made: Mapping[str, Any]) -> None:
    terminal.out.print(f"{kind} {made['id']} is made.")
    if made["secret"]:
        terminal.out.print(f"The webhook's secret, shown this once: {made['secret']}")


@rules.command("create")
@flags_for("condition", ConditionOptions)
def create_rule(
    condition: ConditionOptions,
    station: OneStation = None,
    network: Network = None,
    name: str | None = None,
    note: Annotated[str | None, Option(help="Added to each message.")] = None,
    webhook: Webhook = None,
    notify: Notify = None,
    endpoint: Annotated[list[int] | None, Option(help="An existing one to send to.")] = None,
    public: Annotated[bool, Option(help="Whether it reaches the CAP feed and portals.")] = True,
) -> None:
    """Make a rule and switch it on."""
    rule = {"station": station, "network": network, "name": name, "note": note, "public": public}
    rule_with_recipients = rule | {"webhook": webhook, "notify": notify, "endpoints": endpoint or []}
    _created(
        "Rule", connect().create_rule(**condition.model_dump(exclude_unset=True), **rule_with_recipients)
    )


@rules.command("replay")
@flags_for("condition", ConditionOptions)
def replay_rule(
    condition: ConditionOptions,
    station: OneStation = None,
    network: Network = None,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="Default: 90 days earlier.")] = None,
    end: Annotated[
        str | None, Option("--to", metavar="TIME", help="Default: the end of the readings.")
    ] = None,
) -> None:
    """Show what a rule would have done. Nothing is stored or sent."""
    scope = {"station": station, "network": network, "from": start, "to": end}
    result = call("POST", "/v1/alert-rules/replay", json=condition.model_dump(exclude_unset=True) | scope)
    terminal.out.print(f"From {result['start']} to {result['end']}")
    if result["forecast"]:
        terminal.out.print(
            f"Forecasts every {result['every_hours']} hours. {result['stored_forecasts']:,} were really "
            "served; "
            "for the rest the untrained baseline stands in."
        )
    _print_replay(result)


@flags_for("condition", ConditionOptions)
def replay(
    readings: Readings,
    forecasts: Annotated[Path, Argument(exists=True, dir_okay=False, help="From `backtest --out`.")],
    stations: Annotated[Path, Option(exists=True, dir_okay=False, help="The stations' CSV.")],
    condition: ConditionOptions,
    model_file: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="From `backtest --save-model`, for its own sampled paths."),
    ] = None,
) -> None:
    """Show what an alert rule would have done with a backtest's forecasts."""
    from shared.alerting import replay as replaying
    from shared.alerting.condition import ConditionRequest
    from shared.modelling.baseline import baseline_model
    from shared.modelling.forecast_file import read_forecasts
    from shared.modelling.model import Model
    from shared.readings.files import load_cube

    watched = ConditionRequest(**condition.model_dump(exclude_unset=True)).resolve(DEFAULT_STANDARD)
    cube = load_cube(readings, stations)
    model = Model.from_bytes(model_file.read_bytes()) if model_file else baseline_model()
    origins, quantiles = read_forecasts(forecasts, cube)
    past = replaying.past_forecasts(cube, origins, cube.pollutants, quantiles, model.arrays["paths"])
    _print_replay(replaying.replay(watched, cube, past, cube.time_at(origins[0])).model_dump())


def _print_replay(result: Mapping[str, Any]) -> None:
    terminal.out.print(f"Episodes observed: {len(result['episodes'])}. Messages: {result['messages']}.")
    if result["forecast"]:
        terminal.print_table(
            [f"{result['forecasts_scored']:,} forecasts", "forecast", "persistence"],
            (
                [label, result["forecast"][name], result["persistence"][name]]
                for name, label in _SKILLS.items()
            ),
        )


@rules.command("list")
def list_rules(network: Only = None) -> None:
    """Every rule."""
    print_list(
        "/v1/alert-rules", ["id", "name", "network", "station", "enabled", "endpoints"], network=network
    )


@rules.command()
def presets(network: Network = None) -> None:
    """The WHO's, the EU's and the national levels, in µg/m³."""
    print_list("/v1/alert-rules/presets", ["id", "threshold", "running"], network=network)


@rules.command()
def enable(rule_id: int) -> None:
    """Switch a rule on."""
    call("PATCH", f"/v1/alert-rules/{rule_id}", json={"enabled": True})
    terminal.out.print(f"Rule {rule_id} is on.")


@rules.command()
def disable(rule_id: int) -> None:
    """Switch a rule off, and withdraw its open alerts."""
    call("PATCH", f"/v1/alert-rules/{rule_id}", json={"enabled": False})
    terminal.out.print(f"Rule {rule_id} is off.")


@rules.command("delete")
def delete_rule(rule_id: int) -> None:
    """Delete a rule, and withdraw its open alerts."""
    call("DELETE", f"/v1/alert-rules/{rule_id}")
    terminal.out.print(f"Rule {rule_id} is deleted.")


@alerts.command("list")
def list_alerts(network: Only = None, count: Newest = 20) -> None:
    """Newest first."""
    print_list("/v1/alerts", ["id", "rule", "headline", "opened_at", "closed_at"], count, network=network)


@alerts.command()
def withdraw(alert_id: int) -> None:
    """End an episode that data will never close."""
    call("POST", f"/v1/alerts/{alert_id}/withdraw")
    terminal.out.print(f"Alert {alert_id} is withdrawn.")


@endpoints.command("create")
def create_endpoint(
    webhook: Webhook = None,
    notify: Notify = None,
    network: Network = None,
    forecasts: Annotated[
        bool, Option("--forecasts", help="Send it each new forecast, and no alerts.")
    ] = False,
    station: OneStation = None,
) -> None:
    """One that rules can share, or a subscriber to forecasts."""
    request = {
        "webhook": webhook,
        "notify": notify,
        "network": network,
        "forecasts": forecasts,
        "station": station,
    }
    _created("Endpoint", call("POST", "/v1/endpoints", json=request))


@endpoints.command("list")
def list_endpoints(network: Only = None) -> None:
    """With how many messages wait for each."""
    print_list("/v1/endpoints", ["id", "network", "url", "forecasts", "enabled", "waiting"], network=network)


@endpoints.command()
def test(endpoint_id: int) -> None:
    """Queue a test message."""
    terminal.out.print(f"Delivery {call('POST', f'/v1/endpoints/{endpoint_id}/test')['id']} is queued.")


@endpoints.command()
def log(endpoint_id: int, count: Newest = 20) -> None:
    """Its deliveries, newest first."""
    found = call("GET", f"/v1/endpoints/{endpoint_id}/deliveries", params={"limit": count})["items"]
    columns = ["id", "type", "created_at", "state", "attempts"]
    rows = (
        [*(each[name] for name in columns), each["log"][-1]["error"] if each["log"] else None]
        for each in found
    )
    terminal.print_table([*columns, "last error"], rows)


@endpoints.command()
def redeliver(endpoint_id: int, delivery_id: int) -> None:
    """Send a message again."""
    again = call("POST", f"/v1/endpoints/{endpoint_id}/deliveries/{delivery_id}/redeliver")
    terminal.out.print(f"Delivery {again['id']} is queued.")


@endpoints.command("delete")
def delete_endpoint(endpoint_id: int) -> None:
    """With its log and the messages that wait for it."""
    call("DELETE", f"/v1/endpoints/{endpoint_id}")
    terminal.out.print(f"Endpoint {endpoint_id} is deleted.")
