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
    shows, times out, timing out, hangs, returns, undefined, weird, no idea, is down, is slow, seems, looks,
    getting, missing, not being, traceback, exception, keeps, is red, flaky, i always forget, i always get, happens,
    stuck, issue""")
# Verbs that start an order.
ORDERS = _words("""
    add apply build bump call catch change check clean comment commit continue convert copy create delete deploy do
    draft drop edit explain extract find finish fix format generate get give go handle have implement include
    install keep leave list log look make mark merge mock move open pass port print push put read rebase redo
    refactor regenerate remove rename replace resolve retry return revert review rewrite run scaffold see send set
    show skip sort split squash start stick stop summarise summarize switch take tell test translate treat try turn
    undo update use wait wire wrap write ask avoid prefer follow name answer respond reply document""")

# They make a rule of anything.
STANDING = _listed("""
    from now on, going forward, from here on, in future, in the future, as a rule, general rule, standing rule,
    house rule, rule of thumb, house style, our convention, the convention, by convention, our style, our policy,
    team policy, company policy, our rule, general habit, as a habit, in general, for future, every time, each time,
    every single time, any time you, anytime you, whenever you, whenever a, whenever i, whenever we, goes for all,
    no exceptions, as standard, must never, must always, should never, should always, you to always, you to never,
    we always, we never, i never want, i always want, i always use, i never use, please always, please never,
    ever again, do not ever, never ever, by default use, default to, ask me before, ask before, ask me first,
    check with me, without asking, unless i, you never, is banned, are banned, is forbidden, not allowed,
    off limits, non negotiable, pet peeve, i care about, our standard""")
REMEMBER = _listed("""
    remember that, remember this, remember we, remember i, remember to always, keep in mind, bear in mind,
    for the record, just so you know, for your information, heads up, note that we, note that our, worth knowing,
    for context, fyi""")
LIKING = _listed("""
    i prefer, we prefer, my preference, i much prefer, i strongly prefer, i generally, i really prefer, i like,
    we like, i do not like, we do not like, i dislike, i hate, i love, i can not stand, not a fan of, a big fan of,
    i would rather, i find it annoying, annoys me, drives me, bugs me, i favour, i favor, we favour, we favor,
    in your replies, in your answers, in your responses, your replies, your answers, your responses, i expect,
    i tend to, i usually""")
THROUGHOUT = _listed("""
    in this repo, in this project, in this codebase, in this repository, for this project, for this repo,
    on this project, on this team, in our, across the, everywhere, anywhere, for anything, for everything,
    for all new, any new, all new, every new, on every, for every, before every, before any, after every, after any,
    in any, for any, before you, before committing, before pushing, before commit, before merging, when you,
    when writing, when updating, when adding, when i ask, around here""")
PRACTICE = _listed("""
    commit messages, commit message, commits, branch names, branches, pull requests, prs, comments, docstrings,
    todos, type hints, integration tests, unit tests, migrations, dependencies, error messages, logs, imports,
    components, variable names, names, secrets, replies, answers, explanations, summaries, spelling,
    british english, american english, emoji, emojis, queries, endpoints, timestamps, dates, functions, scripts,
    diffs, reviews, feature branch, tabs, semicolons, quotes, main""")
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
    i am dropping, is going away, locked in, locking in, committed to""")
PROPOSED = _listed("""
    let us go with, let us use, let us keep, let us stick, let us stay, let us adopt, let us standardise,
    let us drop, let us standardize, let us switch, let us move to, go with, going with, switching to, moving to""")

CORRECTING = _listed("""
    that is wrong, that is not right, that is incorrect, that is not how, that is not true, that is outdated,
    not quite, correction, you assumed, you are assuming, you keep, you are mixing, you have got it, you are wrong,
    you are confusing, i told you, i already told, like you said, as i said, i have said, close but, is wrong,
    misled you, out of date, you misunderstood, you got that, incorrect, that is not, careful, no longer, anymore,
    any more, it is spelled, it is called""")

STATIVE = _words("""
    is are am lives live runs run uses use owns own sits sit goes go comes come has have need needs requires require
    listens points deploys hosts handles manages supports support targets target expects contains holds stores
    serves ships ship wrap write follow keep work works develop deploy release pin means starts happen happens
    running using belongs belong exists depends blocks gets get takes bills pays wants does maintains maintain""")
BECAME = _words("moved migrated switched upgraded renamed")
SETTING = _words("""
    staging production prod dev qa sandbox ci cd pipeline pipelines runner runners cluster clusters server servers
    host hosted database databases db replica warehouse bucket buckets queue broker registry proxy vpn dns cdn
    gateway firewall network office laptop desktop machine workstation macbook mac linux ubuntu debian fedora
    windows wsl macos shell editor ide team teams company client customers sprint sprints releases release deploys
    deployments backups monorepo repo repository project codebase backend frontend service services infra
    infrastructure secrets credentials docs runbooks dashboards metrics logs errors alerts tickets fixtures versions
    timezone region account sudo port environment cron nightly oncall builds artifacts images schema domain api
    traffic gpu ram config configs wiki org organisation organization users stack tests build disk os terminal node
    java python version instance instances storage cache workers worker container containers vm vms cloud auth sso
    login payments billing email analytics app mobile website site package packages branch main master policy
    compliance legal security vendor licence license""")
PLACED = _listed("""
    lives in, live in, lives under, live under, lives at, live at, is at, are at, are under, is under, kept in,
    stored in, hosted on, hosted in, hosted at, served from, managed by, managed in, managed with, handled by,
    tracked in, runs on, run on, listens on, deployed to, deployed on, source of truth, owned by, generated from,
    pinned to, sits behind""")
PULL_EVENTS = _words("merged closed opened submitted raised landed reverted created up filed abandoned")
