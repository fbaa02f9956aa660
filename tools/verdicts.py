"""The outcomes of checks."""

from collections.abc import Iterable

Verdict = tuple[bool, str]  # Whether it passed, and a line that says what it was.


def announce(checks: Iterable[Verdict]) -> bool:
    """Prints each as it comes, and says whether all passed."""
    results = []
    for passed, line in checks:
        print(f"{'ok  ' if passed else 'MISS'}  {line}", flush=True)
        results.append(passed)
    print(f"{sum(results)} of {len(results)} checks passed.")
    return all(results)
