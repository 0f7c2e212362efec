import pytest

from tests.integration.receivers import MailServer, Receiver, serving
from tests.integration.running import eventually, problem
from tests.integration.test_alerts import make_rule, post


def endpoint(city, **fields):
    return city.admin.post("/v1/endpoints", json=fields).raise_for_status().json()


def send_test(city, made):
    return city.admin.post(f"/v1/endpoints/{made['id']}/test").raise_for_status().json()


def log(city, made):
    return city.get(f"/v1/endpoints/{made['id']}/deliveries")["items"]


def test_a_failure_is_retried_and_logged_and_a_message_can_be_sent_again(city, receiver):
    made, receiver.status = endpoint(city, webhook=f"{receiver.url}?token=private"), 500
    first = send_test(city, made)
    eventually(lambda: receiver.requests)
    receiver.status = 200
    eventually(lambda: log(city, made)[0]["state"] == "delivered", 30)
    assert [attempt["status"] for attempt in log(city, made)[0]["log"]] == [500, 200]
    city.admin.post(f"/v1/endpoints/{made['id']}/deliveries/{first['id']}/redeliver").raise_for_status()
    eventually(lambda: len(receiver.messages(made["secret"])) == 2)
    assert {headers["webhook-id"] for _, headers, _ in receiver.requests} == {first["message"]}
    listed = city.admin.get("/v1/endpoints").text
    assert "private" not in listed
    assert made["secret"] not in listed


def test_a_hanging_receiver_delays_no_other_and_a_killed_worker_loses_nothing(city, receiver):
    receiver.answering.clear()
    hanging = [endpoint(city, webhook=receiver.url) for _ in range(5)]
    for made in hanging:
        send_test(city, made)
    eventually(lambda: len(receiver.requests) == 5)
    with serving(Receiver()) as other:
        send_test(city, endpoint(city, webhook=other.url))
        eventually(lambda: other.requests)
    assert [log(city, made)[0]["attempts"] for made in hanging] == [0] * 5
    city.program("alerts-worker").kill()
    receiver.answering.set()
    eventually(lambda: all(log(city, made)[0]["state"] == "delivered" for made in hanging))
    assert len({headers["webhook-id"] for _, headers, _ in receiver.requests}) == 5


def test_a_redirect_is_not_followed_and_gone_switches_the_endpoint_off(city, receiver):
    with serving(Receiver()) as other:
        receiver.status, receiver.reply_headers = 307, {"Location": other.url}
        send_test(city, made := endpoint(city, webhook=receiver.url))
        assert "redirects are not followed" in eventually(lambda: log(city, made)[0]["log"])[0]["error"]
        receiver.status = 410
        eventually(lambda: city.admin.post(f"/v1/endpoints/{made['id']}/test").status_code == 409)
        assert other.requests == []


def test_loopback_is_refused_by_default(platform, receiver):
    for url in (receiver.url, receiver.url.replace("127.0.0.1", "localhost")):
        assert "HAZECAST_WEBHOOK_ALLOW" in problem(
            platform.admin.post("/v1/endpoints", json={"webhook": url}), 422
        )


@pytest.mark.parametrize(("field", "kind"), [("webhook", Receiver), ("notify", MailServer)])
def test_the_address_is_judged_again_on_connecting(city, field, kind):
    """As when a name comes to point elsewhere. Only 127.0.0.1 is listed."""
    with serving(kind()) as listed, serving(kind("127.0.0.2")) as unlisted:
        made = endpoint(city, **{field: listed.url})
        city.sql("UPDATE endpoints SET url = %s WHERE id = %s", unlisted.url, made["id"])
        send_test(city, made)
        assert "refused to connect to 127.0.0.2" in eventually(lambda: log(city, made)[0]["log"])[0]["error"]
        city.admin.delete(f"/v1/endpoints/{made['id']}").raise_for_status()
        assert not (unlisted.requests if kind is Receiver else unlisted.mails)


def test_names_stay_text_in_mail(city, network):
    station = city.add_station(network, name="<b>Süd</b>")
    with serving(MailServer()) as server:
        make_rule(city, station, source="observed", notify=server.url, note="<a href=x>here</a>")
        post(city, station, 1, 200)
        (mail,) = eventually(lambda: server.mails)
    assert mail["subject"] == "Hourly PM2.5 above 150 µg/m³ observed at <b>Süd</b>"
    assert mail.get_content_type() == "text/plain"
    assert "<a href=x>here</a>" in mail.get_content()
