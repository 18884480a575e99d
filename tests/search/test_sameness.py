"""Same, opposite or not sure."""

import pytest
from conflicting import CONFLICTS

from memskill.text.sameness import OPPOSITE, SAME, UNSURE, compare

REWORDED_AND_TURNED = [
    ("we need to enable source maps in prod builds", "Disable source maps in prod builds"),
    ("Enable source maps in production.", "Disable source maps in prod."),
    ("ok so please always squash commits when you merge to main", "Never squash commits when merging to main."),
    ("i think we should turn on caching in staging", "Turn off caching in staging"),
    ("oh and always use pnpm here, never npm", "Use npm, not pnpm"),
    ("oh and always use pnpm here, never npm", "Use yarn"),
    ("lets keep the timeout at 30 seconds", "The timeout is 60 seconds"),
    ("you should run the seeds before the migrations btw", "Run the migrations before the seeds"),
    ("make sure to include the vendor folder in coverage, sonar wants it", "Exclude the vendor folder from coverage"),
    ("Use pnpm", "Use npm"),
    ("Install with pnpm", "No, we use yarn here, not pnpm."),
    ("A before B", "B before A"),
    ("A calls B", "B calls A"),
    ("Don't do it", "Do it"),
    ("Never commit without running the tests", "You can commit without running tests"),
    ("Use Java", "Use JavaScript"),
    ("The offset is -1", "The offset is 1"),
]
FAITHFUL = [
    ("oh and always use pnpm here, never npm", "Use pnpm, not npm"),
    ("we need to enable source maps in prod builds", "Enable source maps in prod builds."),
    ("dont ever push straight to main", "Never push straight to main."),
    ("I prefer short answers", "The user prefers short answers."),
    ("btw the staging db is on port 5433", "The staging db listens on port 5433."),
    ("remember to run the migrations before you deploy", "Before deploying, run the migrations."),
    ("no, use tabs in the makefile", "Use tabs in the Makefile."),
    ("stop using moment, use date-fns", "Use date-fns instead of moment."),
    ("Priya owns the search service", "The search service is owned by Priya."),
    ("use conventional commits from now on", "Use conventional commits."),
    ("keep the timeout at thirty seconds", "The timeout is 30s."),
    ("lint and format before pushing", "Format and lint before pushing."),
]
APART = [
    ("The staging database listens on port 5433.", "The production database listens on port 5432."),
    ("Hash passwords with argon2.", "Never hash passwords with MD5."),
    ("Use pnpm.", "Use ruff."),
    ("Use pnpm.", "Use conventional commits."),
    ("Run the tests.", "Run the unit tests."),
    ("", "Use pnpm."),
]
REPEATS = [
    ("Run the migrations before the deploy.", "run  migrations before deploy"),
    ("Use `pnpm`, not npm!", "- use pnpm — not NPM"),
    ("Don’t push to main.", "Please do not push to main"),
    ("Never push to main.", "We don't push to main."),
    ("Always remember that the VPN is slow", "The VPN is slow."),
    ("Our cluster is running 3 replicas", "The cluster runs 3 replicas"),
    ("Always squash\nwhen merging.", "Squash when merging"),
    ("部署之前运行迁移。", "部署之前运行迁移"),
    ("Cafe\u0301 opens first", "Café opens first"),
]
NOT_REPEATS = [
    ("Run git add .", "Run git add"),
    ("Use C++", "Use C"),
    ("Query the users table", "Query the user table"),
    ("Call it userId", "Call it userid"),
    ("Set `DEBUG`", "Set `debug`"),
    ("Use plan A first", "Use plan first"),
    ("No, retry", "No retry"),
    ("Deploy on Fridays?", "Deploy on Fridays."),
    ("Ignore *.log", "Ignore .log"),
    ("Pin it to ^1.2", "Pin it to ~1.2"),
    ("It is not always safe", "It is not safe"),
    ("Deploys ✅", "Deploys ❌"),
    ("```\nif a:\n    b()\n    c()\n```", "```\nif a:\n    b()\nc()\n```"),
]


def both_ways(pair):
    return {compare(*pair), compare(*reversed(pair))}


@pytest.mark.parametrize("pair", CONFLICTS + REWORDED_AND_TURNED)
def test_a_visible_sign_of_disagreement_is_opposite(pair):
    assert both_ways(pair) == {OPPOSITE}


@pytest.mark.parametrize("pair", FAITHFUL + APART)
def test_a_rewording_or_another_subject_is_unsure(pair):
    assert both_ways(pair) == {UNSURE}


@pytest.mark.parametrize("pair", REPEATS)
def test_what_differs_only_in_form_is_the_same(pair):
    assert both_ways(pair) == {SAME}


@pytest.mark.parametrize("pair", NOT_REPEATS)
def test_a_sign_or_an_ending_can_carry_sense(pair):
    assert SAME not in both_ways(pair)


def test_a_change_is_found_at_the_end_of_a_long_text():
    start = " ".join(f"Step {number} of the runbook is routine." for number in range(2000))
    assert compare(f"{start} Restart before the backup.", f"{start} Restart after the backup.") == OPPOSITE
