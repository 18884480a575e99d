"""The wording that marks a statement as lasting, or as passing. Plain phrases, since patterns are slow to compile."""


def _listed(text: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in text.split(","))


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Passed over at the start of a sentence.
LEAD_IN = _words("""
    ok okay alright so also and but oh btw fyi hmm well yeah yes please just then no nope hey note ps instead now
    actually again anyway right cool great""")
# A sentence that starts with one of these asks, or supposes.
ASKING = _words("what why how where which who can could would should is are does did will shall any whats")
SUPPOSING = _listed("""
    maybe, perhaps, might, not sure, what if, if we, suppose, pretend, imagine, someday, hypothetically,
    thinking about, thinking of, wondering, i wonder, i guess, considering, undecided, have not decided,
    not decided, once the, i wish""")
PASSING = _listed("""
    for now, right now, yet, this time, this once, for a sec, for a second, for a minute, for a moment,
    for the moment, temporarily, temporary, temp, for today, for this, this one, this run, this session, never mind,
    those tests, in this case, this function, this method, this file, this line, that line, this test, this script,
    this example, until i, at the moment, just now, in a bit, for that""")
TROUBLE = _listed("""
    not working, does not work, fails, failing, failed, crashes, crashing, broken, bug, throws, raises, showing,
    times out, timing out, hangs, returns, undefined, weird, no idea, is down, is slow, seems, looks,
    getting, missing, not being, traceback, exception, is red, flaky, i always forget, i always get,
    stuck, keeps on, keeps getting, what happens, it happens, it shows a, issue""")

# They make a rule of anything.
STANDING = _listed("""
    from now on, going forward, from here on, in future, in the future, as a rule, general rule, standing rule,
    house rule, rule of thumb, house style, our convention, the convention, by convention, our style, our policy,
    team policy, company policy, our rule, general habit, as a habit, in general, for future, every time, each time,
    every single time, any time you, anytime you, whenever you, whenever a, whenever i, whenever we, goes for all,
    no exceptions, as standard, you to always, you to never, we always, we never, i never want, i always want,
    i always use, i never use, please always, please never, ever again, do not ever, never ever, by default use,
    default to, ask me before, ask before, ask me first, check with me, unless i, you never, is banned, are banned,
    is forbidden, not allowed, off limits, non negotiable, pet peeve, i care about, our standard, my standard,
    my rule, as a general, the standard across, how i work, how we work, as you go, you add later, always ask,
    if you are ever, if you ever, in anything you, anything you write, when i ask for, as a default, as a matter of,
    golden rule, ground rule, new rule, every project, all projects, all my projects, all my repos, any project""")
REMEMBER = _listed("""
    remember that, remember this, remember we, remember i, remember to always, keep in mind, bear in mind,
    for the record, just so you know, for your information, heads up, note that we, note that our, worth knowing,
    for context, fyi""")
LIKING = _listed("""
    i prefer, we prefer, my preference, i much prefer, i strongly prefer, i generally, i really prefer, i like,
    we like, i do not like, we do not like, i dislike, i hate, i love, i can not stand, not a fan of, a big fan of,
    i would rather, i find it annoying, annoys me, drives me, bugs me, i favour, i favor, we favour, we favor,
    in your replies, in your answers, in your responses, your replies, your answers, your responses, i expect,
    i tend to, i usually, i trust, i want you to always, i am not keen on, i do not care for, i always, i never,
    i normally, i find it easier, suits me""")
THROUGHOUT = _listed("""
    in this repo, in this project, in this codebase, in this repository, for this project, for this repo,
    on this project, on this team, in our, across the, everywhere, anywhere, for anything, for everything,
    for all new, any new, all new, every new, on every, for every, before every, before any, after every, after any,
    in any, for any, before you, before committing, before pushing, before commit, before merging, when you,
    when writing, when updating, when adding, when i ask, around here, in all, for all, across all, across our,
    in every, every reply, every response, every answer, by default, ever, my repos, with me, when we are,
    where you can, where possible, wherever possible, whenever possible, when searching, when reviewing,
    when naming, when making, when fixing, when creating, when touching, when in doubt, you write, you make,
    you touch, you add, you create, new code, in this shop, here we""")
PRACTICE = _listed("""
    commit messages, commit message, commits, branch names, branches, pull requests, prs, comments, docstrings,
    todos, type hints, integration tests, unit tests, migrations, dependencies, error messages, logs, imports,
    components, variable names, names, secrets, replies, answers, explanations, summaries, spelling,
    british english, american english, emoji, emojis, queries, endpoints, timestamps, dates, functions, scripts,
    diffs, reviews, feature branch, tabs, semicolons, quotes, main, pr descriptions, pr titles, commit titles, copy,
    test names, specs, mocks, fixtures, drafts, abbreviations, apologies, bullet points, file names, filenames,
    changelog entries, scratch files, one liners, exports, responses, indentation, line length, columns""")
OBLIGED = _words("should must need needs always never only get gets go goes")

DECIDED = _listed("""
    decided, decision, settled on, landed on, opted, agreed, we voted, we concluded, we chose, we have chosen,
    i chose, i have chosen, we picked, i picked, we have picked, we went with, i went with, we are going with,
    i am going with, we will go with, we will use, we will be using, we will keep, we will stay, we will stick,
    we are moving, we are switching, we are migrating, we are adopting, we are dropping, we are keeping,
    we are staying, we are sticking, we are standardising, we are standardizing, we are going to,
    we are not going to, we are replacing, we are retiring, we are deprecating, we are doing, we are killing,
    we will not, sticking with, staying on, staying with, ruled out, ruled it out, stays on, stay on, will live in,
    will stay, will move to, will be written, made up my mind, it is official, change of direction, change of plan,
    change of plans, the plan is, signed off, approved, outcome of, final answer, final call, the verdict,
    the call is, that is settled, it is settled, consensus, green light, i am going to keep, i am switching,
    i am dropping, is going away, locked in, locking in, committed to, ended up choosing, ended up with,
    ended up going, ended up picking, we went for, i went for, in the end we, in the end i, we standardised,
    we standardized, we settled, team voted, that is final, that is the call, it is final, done debating,
    debate is over, end of discussion, for good, out of scope, we said no, we cut, we dropped, we are not building,
    we are not doing, we will do, we will build, we will ship, weighed, talked it over, slept on it, i am keeping,
    i am sticking, made the call, my call is, has been pushed to, has been postponed, has been cancelled,
    is cancelled, we adopted, we rejected, we have dropped, we are removing, we are using, from today""")
PROPOSED = _listed("""
    let us go with, let us use, let us keep, let us stick, let us stay, let us adopt, let us standardise,
    let us drop, let us standardize, let us switch, let us move to, go with, going with, switching to, moving to,
    let us standardise on""")

CORRECTING = _listed("""
    that is wrong, that is not right, that is incorrect, that is not how, that is not true, that is outdated,
    not quite, correction, you assumed, you are assuming, you keep, you are mixing, you have got it, you are wrong,
    you are confusing, i told you, i already told, like you said, as i said, i have said, close but, is wrong,
    misled you, out of date, you misunderstood, you got that, incorrect, that is not, careful, no longer, anymore,
    any more, it is spelled, it is called, contrary to, hold on, you did it again, that is the old, you wrote,
    you said, third time, second time, always has been, do not call it, really is, is actually, are actually,
    you forgot, you got it, other way round, other way around, backwards, is not installed, is deprecated,
    was renamed""")

STATIVE = _words("""
    is are am lives live runs run uses use owns own sits sit goes go comes come has have need needs requires require
    listens points deploys hosts handles manages supports support targets target expects contains holds stores
    serves ships ship wrap write follow keep work works develop deploy release pin means starts happen happens
    running using belongs belong exists depends blocks gets get takes bills pays wants does maintains maintain keeps
    pushed checked shows syncs sends builds counts named called spelled expire expires rotate rotates""")
BECAME = _words("moved migrated switched upgraded renamed")
SETTING = _words("""
    staging production prod dev qa sandbox ci cd pipeline pipelines runner runners cluster clusters server servers
    host hosted database databases db replica warehouse bucket buckets queue broker registry proxy vpn dns cdn
    gateway firewall network office laptop desktop machine workstation macbook mac linux ubuntu debian fedora
    windows wsl macos shell editor ide team teams company client customers sprint sprints releases release deploys
    deployments backups monorepo repo repository project codebase backend frontend service services infra
    infrastructure secrets credentials docs runbooks dashboards metrics logs errors alerts tickets fixtures versions
    timezone region account sudo port environment cron nightly oncall builds artifacts images schema domain api
    traffic gpu ram config configs wiki org organisation organization stack tests build disk os terminal node java
    python version instance instances storage workers worker container containers vm vms cloud auth sso login
    payments billing email analytics app mobile website site package packages branch main master policy compliance
    legal security vendor licence license box computer board vps gpus cuda nixos arch gitlab github bitbucket
    hosting suite ssh firmware device phone heap ops pi raspberry""")
PLACED = _listed("""
    lives in, live in, lives under, live under, lives at, live at, is at, are at, are under, is under, kept in,
    stored in, hosted on, hosted in, hosted at, served from, managed by, managed in, managed with, handled by,
    tracked in, runs on, run on, listens on, deployed to, deployed on, source of truth, owned by, generated from,
    pinned to, sits behind, checked out, pushed to, published to, mounted at, installed at, installed under,
    shows up as, go in, goes in, belong in, belongs in""")
PULL_EVENTS = _words("reopened went merged closed opened submitted raised landed reverted created up filed abandoned")
# Verbs of manner, as against those that ask for one piece of work.
MANNER = _words("""
    use keep write follow respond reply answer name pin open put give skip propagate ask explain sign squash rebase
    indent wrap quote spell be i""")
# A sentence that starts with one of these goes on from another, or sets the scene for an order.
SCENE = _words("if when in before after including because while since unless for with")
OWN_MACHINE = _listed("""
    this machine, this laptop, this box, this computer, this server, this host, this vm, my machine, my laptop,
    my computer, my mac, my box, my setup, my workstation, this thing""")
