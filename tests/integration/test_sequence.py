"""One round of scripts/check-sequence."""

from sequence import hunt


def test_random_edits_and_plays_lose_no_job() -> None:
    tally = hunt("bookworm", steps=10, seed=1)

    assert tally.findings == []
    assert tally.counts["steps applied"] >= 3
    assert tally.counts["jobs completed"] >= 5
