"""Two workers and a Redis go through 200 faults under eight retrying writers."""

import tempfile
from collections.abc import Iterator

from benchmarks.harness import Options, Row
from tests.faults import run_trial


def run(options: Options) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        outcome = run_trial(folder, 10 if options.quick else 200)
    kinds = ", ".join(f"{fault}: {count}" for fault, count in sorted(outcome.faults.items()))
    replies = outcome.replies
    yield Row("Faults", outcome.faults.total(), "", kinds)
    yield Row("Observations acknowledged", outcome.observations, "", f"{replies.total():,} requests")
    yield Row("Requests sent again", replies["no reply"] + replies[503], "", f"{replies[503]:,} after a 503")
    yield Row("Replays of a key", replies["replayed"], "", "two writers also race with the same keys")
    note = "; ".join(outcome.wrong) or "against the writers' counts and a replay in process; target 0"
    yield Row("Wrong answers", len(outcome.wrong), "", note)
