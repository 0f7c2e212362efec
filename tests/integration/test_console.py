import re

import polars as pl
from playwright.sync_api import expect

from shared.readings.hourly import HOUR
from shared.readings.synthetic import synthetic_city
from shared.readings.table import to_csv
from tests.commands import hazecast
from tests.integration.browser import browsing, settled, sign_in, visit
from tests.integration.running import ADMIN_KEY, running, this_hour

MARKUP = "<img src=x onerror=alert(1)><a href=x>Quay</a>"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def write_city(folder, days):
    sites, readings = synthetic_city(this_hour(), days=days, stations=3)
    rows = [
        site.model_dump(include={"name", "latitude", "longitude", "timezone"}) | {"station": site.id}
        for site in sites
    ]
    rows[0]["name"] = MARKUP
    pl.DataFrame(rows).write_csv(folder / "stations.csv")
    (folder / "readings.csv").write_text(to_csv(readings))
    return folder / "readings.csv", folder / "stations.csv"


def test_a_new_user_goes_from_an_empty_install_to_a_forecast_and_a_rule(tmp_path, receiver):
    readings, stations = write_city(tmp_path, 25)
    settings = {"webhook_allow": "127.0.0.1/32", "retrain_days": "0"}
    with running(tmp_path, **settings) as platform, browsing(platform.url) as page:
        sign_in(page, platform.url, ADMIN_KEY)
        for name in ("Analyses", "Models", "Alerts", "Overview"):
            visit(page, name)
        page.get_by_role("link", name="Upload a file to begin.").click()
        page.get_by_label("Drop a file of readings").set_input_files(readings)
        expect(page.get_by_text("These stations are not registered")).to_be_visible()
        page.get_by_label("Drop a list of stations").set_input_files(stations)
        press(page, "Add these stations")
        expect(page.get_by_text("3 stations saved")).to_be_visible()
        press(page, "Check the file")
        expect(page.get_by_role("button", name="Confirm import")).to_be_visible()
        assert platform.sql("SELECT count(*) FROM readings") == [(0,)]
        press(page, "Confirm import")
        page.get_by_role("link", name="train a model").click()

        page.locator("[name=model]").select_option("ssa-vmd-gru")
        page.get_by_label("Effort").select_option("quick")
        press(page, "Start training")
        expect(page.get_by_role("button", name="Pin")).to_be_visible(timeout=300_000)
        expect(page.get_by_role("img", name="Sparrow search")).to_contain_text("Best so far")
        platform.settle()

        visit(page, "Overview")
        page.get_by_role("slider").press("End")
        expect(page.get_by_text("Forecast 72 h ahead")).to_be_visible()
        served = platform.forecast("synthetic-1")
        expect(page.get_by_role("row", name=MARKUP)).to_contain_text(str(served["hours"][-1]["aqi"]["value"]))
        page.get_by_role("link", name=MARKUP).last.click()
        expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
        expect(page.get_by_role("img", name="observed and forecast")).to_contain_text("80% interval")
        expect(page.locator(".day").first).to_contain_text("Daily PM2.5 above")
        with page.expect_download() as download:
            press(page, "Forecast as CSV")
        assert len(pl.read_csv(download.value.path())) == 72
        for name in ("Analyses", "Decomposition", "What drives the forecast", "Patterns"):
            visit(page, name)
            assert page.locator(".chart").count()
        assert page.locator("main img, main svg a").count() == 0

        visit(page, "Alerts")
        page.get_by_label("Above, µg/m³").fill("1")
        page.get_by_label("Webhook URL").fill(receiver.url)
        press(page, "Replay on history")
        expect(page.get_by_text("Critical success index")).to_be_visible()
        press(page, "Create the rule")
        secret = page.get_by_text(re.compile("^whsec_")).inner_text()
        press(page, "Deliveries")
        press(page, "Send a test")
        expect(page.get_by_role("row", name="endpoint.test")).to_contain_text("delivered")
        assert "endpoint.test" in [message["type"] for message in receiver.messages(secret)]

        visit(page, "Keys")
        page.get_by_label("Name", exact=True).fill("screen")
        press(page, "Create the key")
        key = page.get_by_text(re.compile("^hc_")).inner_text()
        press(page, "Sign out")
        page.set_viewport_size({"width": 375, "height": 700})
        sign_in(page, platform.url, key)
        for name in ("Models", "Data", "Alerts", "Analyses", "Overview"):
            visit(page, name)
            assert page.locator("main button, .error:visible").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert (page.get_by_role("link", name="Keys").count(), page.faults) == (0, [])


def test_the_overview_asks_no_more_of_many_stations_than_of_few(platform, network):
    counts = []
    for size in (10, 1000):
        name = f"{network}-{size}"
        ids = [f"{name}-{place}" for place in range(size)]
        places = pl.DataFrame({"station": ids, "name": ids, "timezone": "UTC"}).with_columns(
            latitude=pl.int_range(size) % 30, longitude=pl.int_range(size) // 30
        )
        platform.admin.post(f"/v1/stations?network={name}", content=places.write_csv()).raise_for_status()
        platform.post(pl.DataFrame({"station": ids, "time": this_hour() - HOUR, "pm25": 12.0}))
        platform.forecast(ids[-1])
        with browsing(platform.url) as page:
            sign_in(
                page, platform.url, platform.client_with("read", name).headers["authorization"].split()[1]
            )
            expect(page.get_by_text(f"{size:,} stations")).to_be_visible()
            counts.append(sum("/v1/" in url for url in page.requested))
            assert page.faults == []
    assert counts[0] == counts[1]


def test_the_widget_needs_no_key_and_only_it_may_be_framed(city):
    sites, _ = city.add_city("portal", days=8)
    city.settle()
    with browsing(city.url) as page:
        page.goto(f"{city.url}/widget?station={sites[0].id}")
        expect(page.locator(".day").first).to_contain_text("AQI")
        assert page.faults == []
    policies = [city.client().get(path).headers["content-security-policy"] for path in ("/", "/widget")]
    assert [policy.rpartition(" ")[2] for policy in policies] == ["'none'", "*"]
    assert not re.search("unsafe-inline|unsafe-eval|http", policies[0])


def test_a_report_stands_alone_and_is_the_same_from_a_file_and_from_the_server(platform, network, tmp_path):
    readings, stations = write_city(tmp_path, 40)
    assert "local time" in hazecast("report", readings).stderr
    hazecast("report", readings, "--stations", stations, "--out", tmp_path / "file.html").check_returncode()
    platform.command("import", readings, "--stations", stations, "--network", network).check_returncode()
    platform.command("report", "--network", network, "--out", tmp_path / "server.html").check_returncode()
    assert (tmp_path / "file.html").read_text() == (tmp_path / "server.html").read_text()
    with browsing(address := (tmp_path / "file.html").as_uri()) as page:
        page.goto(address)
        settled(page)
        assert (page.get_by_role("heading", name="Through the day").count() > 1, page.faults) == (True, [])

    thinned = platform.get("/v1/series", station="synthetic-1", points=50)
    values = [
        row["pm25"] for row in platform.get("/v1/readings", station="synthetic-1")["items"] if row["pm25"]
    ]
    assert (len(thinned["mean"]) <= 50, max(filter(None, thinned["high"]))) == (True, max(values))
