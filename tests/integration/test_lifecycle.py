"""Which model is live, and when it is retrained."""

from datetime import timedelta

import polars as pl

from shared.readings.synthetic import synthetic_city
from tests.cities import END
from tests.integration.running import eventually, problem, this_hour


def version_is(version):
    return lambda forecast: forecast["model"]["version"] == version


def newest_job(platform, network, trigger):
    def probe():
        jobs = platform.get("/v1/training-jobs")["items"]
        return next((job for job in jobs if (job["network"], job["trigger"]) == (network, trigger)), None)

    return platform.ended(eventually(probe)["id"])


def age_jobs(platform, network, days):
    statement = "UPDATE training_jobs SET created_at = created_at - %s WHERE network = %s"
    platform.sql(statement, timedelta(days=days), network)


def test_a_new_network_has_a_labelled_baseline_from_its_first_hour(platform, station):
    platform.admin.post("/v1/readings", json={"station": station, "time": END.isoformat(), "pm25": 40})
    forecast = platform.forecast(station)
    assert (forecast["model"], forecast["weather"]["status"]) == ({"name": "baseline", "version": 0}, "none")
    first, last = (forecast["hours"][lead]["pm25"] for lead in (0, 71))
    assert last["q10"] < first["q10"] < first["q50"] == 40 < first["q90"] < last["q90"]


def test_a_worse_version_stays_out_until_an_admin_says_so(platform, network):
    (site, _), _ = platform.add_city(network, END, days=100)
    good = platform.train(network, model="gru")
    assert "no earlier live version" in problem(
        platform.admin.post(f"/v1/models/rollback?network={network}"), 409
    )
    job = platform.ended(platform.submit(network, model="persistence"))
    assert (job["promotion"]["live"], job["promotion"]["reason"]) == (
        False,
        f"it was worse than version {good}",
    )
    assert job["promotion"]["live_error"] < job["promotion"]["error"]
    platform.forecast(site.id, version=job["version"])
    assert version_is(good)(platform.forecast(site.id))

    platform.admin.post(f"/v1/models/{job['version']}/promote", json={"pin": True}).raise_for_status()
    platform.forecast(site.id, version_is(job["version"]))
    assert "pinned" in platform.ended(platform.submit(network, model="gru"))["promotion"]["reason"]

    restored = platform.admin.post(f"/v1/models/rollback?network={network}").json()
    assert (restored["version"], restored["live"], restored["pinned"]) == (good, True, True)
    platform.forecast(site.id, version_is(good))
    assert not platform.admin.post(f"/v1/models/{good}/promote").json()["pinned"]


def test_a_network_is_trained_unasked_once_it_has_had_the_baseline_for_a_day(platform, network):
    (site,), _ = platform.add_city(network, this_hour(), stations=1)
    platform.forecast(site.id)
    platform.sql("UPDATE serving SET since = now() - interval '25 hours' WHERE network = %s", network)
    job = eventually(
        lambda: platform.sql("SELECT id, trigger FROM training_jobs WHERE network = %s", network)
    )
    assert job[0][1] == "first"
    platform.admin.post(f"/v1/training-jobs/{job[0][0]}/cancel").raise_for_status()


def test_retraining_follows_the_schedule_warm_started(platform, network):
    _, readings = platform.add_city(network, END, days=100)
    first = platform.train(network, model="gru")
    age_jobs(platform, network, 8)
    platform.post(
        readings.with_columns(pl.col("time") + timedelta(days=100)).filter(
            pl.col("time") < END + timedelta(days=3)
        )
    )
    job = newest_job(platform, network, "schedule")
    assert (job["state"], job["warm_from"], job["options"]["model"]) == ("succeeded", first, "gru")


def test_retraining_follows_drift(platform, network):
    (site,), _ = platform.add_city(network, END, days=100, stations=1)
    version = platform.train(network, model="gru")
    platform.forecast(site.id, version_is(version))
    age_jobs(platform, network, 3)
    # The daily cycle vanishes, so that persistence becomes hard to beat.
    _, later = synthetic_city(END + timedelta(days=8), days=8, stations=1, network=network)
    later = later.with_columns(pl.col(pl.Float64).mean() + pl.int_range(pl.len()) / 100)
    for day in later.iter_slices(24):
        platform.post(day)
        platform.forecast(site.id, origin=day["time"][-1].isoformat())
    assert newest_job(platform, network, "drift")["warm_from"] == version
