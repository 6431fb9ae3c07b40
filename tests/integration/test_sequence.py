"""A short run of scripts/check-sequence, which raises at the first lost job or wrong outcome."""

from sequence import run_sequence


def test_random_edits_and_plays_lose_no_job() -> None:
    outcomes = run_sequence("bookworm", steps=10, seed=1)

    assert outcomes["full run green"] >= 3
    assert outcomes["jobs completed"] >= 1
