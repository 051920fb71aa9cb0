"""Cutting work short, as a kill would, after a chosen number of its calls to a host."""

import itertools

import pytest


class Killed(BaseException):
    pass


def is_killed(host, work, allowed):
    """Run `work`, and end it after the call that follows the first `allowed` ones, if any does."""
    calls = itertools.count(1)

    def then_die(real):
        def call(*args, **options):
            result = real(*args, **options)
            if next(calls) > allowed:
                raise Killed
            return result

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("run", "write", "move", "remove"):
            patch.setattr(host, name, then_die(getattr(host, name)))
        try:
            work()
        except Killed:
            return True
    return False
