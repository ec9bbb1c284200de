"""Watching streams."""

import time

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.dashboard.visit import (
    chart,
    create,
    csv_file,
    draw,
    fill,
    finish_creating,
    normals,
    press,
    send,
    shown,
    traces,
)

OVER_TIME, ESTIMATORS, MIXTURE = (
    "Share over time",
    "Three estimators converging",
    "against the fitted mixture",
)
LINE = normals(good=0, faulty=3)
MARKUP = ["<img src=x onerror=alert(1)>", "=1+1", '<a href="/x">%{y}</a>&amp;', "__proto__"]


def test_a_user_creates_a_stream_sends_data_and_sees_the_charts_and_a_warning(visit, service, name):
    page = visit("/#/new", timezone_id="Asia/Tokyo")
    page.get_by_text("Known distributions").click()
    fill(page.get_by_role("group", name="Class 1"), {"Class name": "good", "mean": 0, "sd": 1})
    fill(page.get_by_role("group", name="Class 2"), {"Class name": "faulty", "mean": 3, "sd": 1})
    finish_creating(page, name)
    expect(page.get_by_text("No observations yet")).to_be_visible()

    values = np.append(draw(3000, 0.1), draw(3000, 0.4, seed=1))
    times = np.datetime64("2024-03-01T00:00:00") + np.arange(6000) * 12  # the change is at 10:00 UTC
    rows = "".join(f"{at}Z;{x}\r\n".replace(".", ",") for at, x in zip(times, values, strict=True))
    send(page, {"Or a file": csv_file("\ufeffWhen;Length\r\n" + rows), "Time column": "when"})
    expect(page.get_by_role("status")).to_have_text("Counted 6,000 observations.")
    expect(page.get_by_text("The shares have changed")).to_be_visible()

    estimate = service.http.get(f"/v1/streams/{name}/estimate").json()
    faulty = estimate["proportions"]["faulty"]
    expected = [faulty["estimate"], *faulty["interval"], *faulty["anytime_interval"]]
    assert shown(page, "faulty") == pytest.approx(expected, abs=0.0005)
    ends = [trace["y"][-1] for trace in traces(page, ESTIMATORS)[1:]]
    assert ends == [each["proportions"]["faulty"] for each in estimate["estimators"].values()]
    line = traces(page, OVER_TIME)[1]["y"]
    assert [np.mean(line[:5]), np.mean(line[-5:])] == pytest.approx([0.1, 0.4], abs=0.05)
    marked = np.datetime64(chart(page, OVER_TIME).evaluate("plot => plot.layout.shapes[0].x0"))
    assert abs(marked - np.datetime64("2024-03-01T19:00")) < np.timedelta64(45, "m")

    press(page, "Show since the change")
    expect(page.get_by_text("The shares have changed")).to_be_hidden()
    assert shown(page, "faulty")[0] == pytest.approx(0.4, abs=0.03)


def test_new_data_and_a_misfit_appear_by_themselves(visit, service, name):
    create(service, name, LINE, draw(700, 0.3))
    page = visit(f"/#/streams/{name}")
    chart(page, MIXTURE)
    create(service, name, LINE, np.full(300, 10.0))
    expect(page.get_by_text("The data do not fit the model")).to_be_visible()
    expect(page.get_by_text("A hatched bar holds all")).to_be_visible()
    bars = traces(page, MIXTURE)[0]
    assert bars["y"][-1] * bars["width"][-1] == pytest.approx(0.3, abs=0.005)


def test_a_change_within_one_batch_can_be_looked_past(visit, service, name):
    create(service, name, LINE, np.append(draw(3000, 0.1), draw(3000, 0.6, seed=1)))
    page = visit(f"/#/streams/{name}")
    expect(page.get_by_text("all have about one time")).to_be_visible()
    press(page, "Show since the change")
    expect(page.get_by_text("The shares have changed")).to_be_hidden()
    assert shown(page, "faulty")[0] == pytest.approx(0.6, abs=0.05)


def test_bars_are_densities_without_slivers(visit, service, name):
    model = normals(wide=0, narrow=3)
    model["components"][1]["sd"] = 0.02
    create(service, name, model, np.random.default_rng(0).normal(size=50_000))
    bars, *_, mixture, _ = traces(visit(f"/#/streams/{name}"), MIXTURE)
    x, y, width = (np.array(bars[member]) for member in ("x", "y", "width"))
    assert y @ width == pytest.approx(1, abs=0.005)
    assert y == pytest.approx(np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi), abs=0.02)
    assert np.interp(x, mixture["x"], mixture["y"]) == pytest.approx(y, abs=0.02)
    assert width.min() > width.sum() / 70


def test_names_stay_text(visit, service, name):
    components = [
        {"name": own, "family": "categorical", "probabilities": {c: 0.7 if c == own else 0.1 for c in MARKUP}}
        for own in MARKUP
    ]
    times = (time.time() - np.arange(400)).tolist()
    create(service, name, {"type": "densities", "components": components}, MARKUP * 100, times=times)
    page = visit(f"/#/?prefix={name}")
    expect(page.get_by_text(MARKUP[0])).to_be_visible()
    page.get_by_role("link", name=name).click()

    expect(chart(page, MIXTURE).locator(".xtick text")).to_have_text(MARKUP)
    for label in MARKUP:
        page.get_by_role("radio", name=label).check()
        assert shown(page, label)[0] == 0.25
        expect(page.locator(".legend").first).to_contain_text(label)
        plot = chart(page, OVER_TIME)
        plot.evaluate("plot => Plotly.Fx.hover(plot, [{curveNumber: 1, pointNumber: 1}])")
        expect(plot.locator(".hovertext")).to_contain_text(f"{label}: ")
    assert page.locator("main img, main a").count() == 0


def test_the_window_and_class_survive_a_reload(visit, service, name):
    times = (time.time() - np.repeat([7200, 60], [900, 100])).tolist()
    create(service, name, LINE, [-5] * 900 + [8] * 100, times=times)
    page = visit(f"/#/streams/{name}")
    page.get_by_role("radio", name="good").check()
    page.get_by_label("Window").select_option("Past hour")
    page.reload()
    expect(page.get_by_text("100 observations since")).to_be_visible()
    expect(page.get_by_role("radio", name="good")).to_be_checked()
    expect(page.get_by_role("columnheader", name="Anytime band")).to_be_hidden()
    assert shown(page, "faulty")[0] == 1


def test_a_bad_row_is_named_and_a_lost_reply_counts_once(visit, service, name):
    create(service, name, LINE)
    page = visit(f"/#/streams/{name}", refusals=[422, "ERR_FAILED"])
    send(page, {"Observations": "0.5\n2.5\noops\n1"})
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("line 3")

    page.route("**/observations", lambda route: (route.fetch(), route.abort()), times=1)
    fill(page, {"Observations": "0.5\n2.5\n1"})
    press(page, "Send")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text("The service cannot be reached.")
    press(page, "Send")
    expect(page.get_by_role("status")).to_have_text("Counted 3 observations.")
    assert service.http.get(f"/v1/streams/{name}").json()["n"] == 3


def test_a_page_follows_a_stream_that_is_made_again(visit, service, name):
    create(service, name, LINE, [0.1, 3])
    page = visit(f"/#/streams/{name}", refusals=[404])
    expect(page.get_by_role("radio", name="faulty")).to_be_visible()
    service.http.delete(f"/v1/streams/{name}")
    expect(page.get_by_role("heading", name=name)).to_be_hidden()
    create(service, name, normals(low=0, high=3), [0.1, 3])
    expect(page.get_by_role("radio", name="high")).to_be_visible()


def test_deleting_asks_first(visit, service, name):
    create(service, name, LINE)
    page = visit(f"/#/streams/{name}", refusals=[404])
    press(page, "Delete")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert service.http.get(f"/v1/streams/{name}").status_code == 200
    press(page, "Delete")
    press(page, "Delete stream")
    expect(page.get_by_role("status")).to_have_text(f"Deleted {name}.")
    assert service.http.get(f"/v1/streams/{name}").status_code == 404


def test_the_list_is_paged_and_searched(visit, service, name):
    for index in range(30):
        create(service, f"{name}.{index:02}", LINE)
    page = visit(f"/#/?prefix={name}")
    names = page.get_by_role("heading", level=2)
    expect(names).to_have_count(24)
    page.get_by_role("link", name="Next page").click()
    expect(names).to_have_text([f"{name}.{index}" for index in range(24, 30)])
    page.get_by_role("searchbox").fill(f"{name}.1")
    expect(names).to_have_count(10)
    page.get_by_role("searchbox").fill("no such <name>")
    expect(page.get_by_text("No stream's name starts so")).to_be_visible()


def test_64_long_named_classes_fit_a_phone_in_the_dark_and_in_the_light(visit, service, name):
    model = normals(**{f"{k}{'w' * 150}": 3 * k for k in range(64)})
    values = np.random.default_rng(0).uniform(0, 189, 1000)
    create(service, name, model, values, times=(time.time() - np.arange(1000)).tolist())
    page = visit(f"/#/streams/{name}", viewport={"width": 360, "height": 740}, color_scheme="dark")
    ground = "plot => plot.layout.paper_bgcolor"
    assert chart(page, MIXTURE).evaluate(ground) != "#ffffff"
    expect(page.get_by_role("radio")).to_have_count(64)
    for element in ("html", ".scroller"):
        assert page.locator(element).evaluate("element => element.scrollWidth <= element.clientWidth")
    page.emulate_media(color_scheme="light")
    expect(chart(page, MIXTURE).locator(".main-svg").first).to_have_css(
        "background-color", "rgb(255, 255, 255)"
    )
