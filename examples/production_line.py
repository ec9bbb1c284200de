"""Defects on a production line, and the moment that a tool starts to wear.

Faulty parts are a little longer than good ones, but the two overlap. Counting the parts past a cut-off
gives the wrong share, however many are measured. Start `mixmeter serve`, then run this.
"""

import os
import time
import uuid

import numpy as np

from mixmeter_client import Client

URL = os.environ.get("MIXMETER_URL", "http://127.0.0.1:8000")
GOOD, FAULTY, SD = 50.0, 50.25, 0.1  # millimetres
MODEL = {
    "type": "densities",
    "components": [
        {"name": "good", "family": "normal", "mean": GOOD, "sd": SD},
        {"name": "faulty", "family": "normal", "mean": FAULTY, "sd": SD},
    ],
}
PARTS_PER_HOUR = 3000
TRUE_SHARES = [0.04] * 8 + [0.07] * 4  # hour by hour: the tool wears from the ninth

rng = np.random.default_rng(4)
start = time.time() - 3600 * len(TRUE_SHARES)

with Client(URL, api_key=os.environ.get("MIXMETER_API_KEY")) as client:
    line = client.create_stream(f"line-{uuid.uuid4().hex[:6]}", model=MODEL, seed=4)

    print("hour  truth  past the cut-off  mixmeter, so far")
    for hour, truth in enumerate(TRUE_SHARES):
        lengths = rng.normal(np.where(rng.random(PARTS_PER_HOUR) < truth, FAULTY, GOOD), SD)
        line.observe_many(lengths, times=start + 3600 * (hour + np.arange(PARTS_PER_HOUR) / PARTS_PER_HOUR))

        estimate = line.estimate()
        faulty = estimate.proportions["faulty"]
        low, high = faulty.anytime_interval  # unlike `interval`, it holds however often we look
        rejected = np.mean(lengths > (GOOD + FAULTY) / 2)
        so_far = f"{faulty.estimate:.1%} ({low:.1%} to {high:.1%})"
        codes = [warning.code for warning in estimate.warnings]
        print(f"{hour + 1:4}  {truth:5.1%}  {rejected:16.1%}  {so_far}", *codes)

    # The estimate so far is now an average of before and after, so ask for the time since the change.
    change = next(warning.change for warning in estimate.warnings if warning.code == "drift")
    faulty = line.estimate(since=change.time).proportions["faulty"]
    low, high = faulty.interval
    print(f"\nThe share changed about {change.observations_ago / PARTS_PER_HOUR:.1f} hours ago.")
    print(f"Since then: {faulty.estimate:.1%} ({low:.1%} to {high:.1%})")
    print(f"Dashboard: {URL}/#/streams/{line.name}")
