"""Stopping in one client, and picking the work up in the next."""

from drivers import DRIVERS

STEP, THREAD = "Evict the oldest rows first", "Windows paths are untested"


def test_the_next_client_starts_with_the_step_that_this_one_noted(client, sandbox):
    names = list(DRIVERS)
    following = DRIVERS[names[names.index(client.name) - 1]](sandbox)
    for each in (client, following):
        each.init("--no-model")
    noting = client.mcp("remember", work="checkpoint", text="The cache works", next=STEP, threads=[THREAD])
    assert STEP not in client.say("Cache the lookups", noting).requests[0]

    resumed = following.say("Where were we?")
    assert resumed.requests[0].count(f"Next: {STEP}") == 1
    assert THREAD in resumed.requests[0]
