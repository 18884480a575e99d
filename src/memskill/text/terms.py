"""The terms of a text, and what it is about. Entries and queries take the same path, so they always agree."""

from __future__ import annotations

import re
from _thread import allocate_lock
from functools import cache
from itertools import chain

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Collection, Iterable, Sequence, Set

    from memskill.entry import Entry

COMMON_WEIGHT = 0.3
PAIR_WEIGHT = 0.7
MOST_KEYWORDS = 8
MOST_COMPARED = 4000  # characters of an entry's text

# Scripts written without spaces: Thai, kana, Han, Hangul.
_UNSPACED = "[\u0e00-\u0e7f\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af]+"
# Each branch takes a character before it looks behind, which halves the time.
_WORD = r"(?:\w|-(?<![\w-]-)-?[^\W\d]|\.(?<![\w.]\.)[^\W\d])\w*+(?:(?:[-./@']|::)\w++)*(?:\+\+|#(?!\w)|)"
_CONTRACTION = r"(?i)(?:\b(?:ca|wo|ai)n't|n't|'(?:s|re|ve|ll|d|m))\b"
_AROUND = ',;:!?()[]{}<>*=`"'  # never a part of the word that they stand beside
_PART = r"[^\W_]+(?:\+\+|#)?"
_HUMP = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
_LONGEST = 80
# Longer words are hashes and tokens more often than subjects, and keywords are written to disk.
_LONGEST_KEYWORD = 24
_MOST_KEPT = 400_000  # characters
_MOST_STEMS = 200_000
# The verb that opens "Feed the starter daily" says what to do, not what it is about.
_OPENING_VERB = r"(?i)\A\s*(?:(?:always|never|please|now) )?[a-z]+ (?:the|an?|your|each|every) "
_CUES = r"(?i)\b(?:also|switch(?:ing)? to|by the way|next(?!\.js)|instead|(?:new|another) (?:topic|category))\b"
_TOKEN = r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|[0-9]{1,2}|\n| {2,8}|[!-/:-@\[-`{-~\t]"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Grammar and courtesy: never evidence that a prompt is about an entry.
STOP = _words("""
    a about above actually after again against ago ah all almost along already also although always am among an and
    another any anybody anyone anything anyway are around as at be because been before being below between both btw
    but by can cannot could did do does doing done down during each either else enough etc even ever every everyone
    everything few for from further had has have having he hello her here hers herself hey hi him himself his hmm how
    however i if im in instead into is it its itself just kindly let lets may maybe me might mine more most much must
    my myself neither no nope nor not nothing now of off oh ok okay on once only onto or other others otherwise our
    ours ourselves out over own per perhaps please pls quite rather really same shall she should since so some
    somebody somehow someone something sorry still such sure than thank thanks that the their theirs them themselves
    then there these they this those though through thus thx to too toward towards under unless until up upon us very
    via vs was we well were what whatever when whenever where whether which while who whom whose why will with within
    without would wow yeah yep yes yet you your yours yourself
""")

# Words that most requests to a coding agent contain. A small vault cannot learn that they are common.
COMMON = _words("""
    able add ahead allow answer appear apply ask awesome back bad best better big bit call carry case change check
    code come continue cool correct create current different easy end example excellent exist explain file find fine
    finish first fix follow function get give go good great happen help idea implement include issue keep kind know
    last later like line little long look lot love make many mean method move name need never new next nice old one
    part perfect place possible prefer problem proceed project put question ready remove right run say see seem set
    show simple small sound start stop stuff take tell test thing think time today try turn two understand update use
    value wait want way work write wrong
    app argument class data default dependency error fail input option output parameter result return variable
    fast faster redo undo
""")

# Verbs that start an order.
ORDERS = _words("""
    add apply build bump call catch change check clean comment commit continue convert copy create delete deploy do
    draft drop edit explain extract find finish fix format generate get give go handle have implement include
    install keep leave list log look make mark merge mock move open pass port print push put read rebase redo
    refactor regenerate remove rename replace cache resolve retry return revert review rewrite run scaffold see send set
    show skip sort split squash start stick stop summarise summarize switch take tell test translate treat try turn
    undo update use wait wire wrap write ask avoid prefer follow name answer respond reply document""")

# Chinese and Japanese grammar, which has no spaces around it. A run of characters is cut at these.
CJK_GRAMMAR = (
    "为什么|為什麼|怎么样|怎麼樣|怎么办|怎麼辦|怎么|怎麼|怎样|怎樣|如何|什么|什麼|哪个|哪個|哪里|哪裡|我们|我們|你们|你們|"
    "请问|請問|帮我|幫我|一下|应该|應該|可以|是否|这个|這個|那个|那個|谢谢|謝謝|继续|繼續|[的了吗嗎呢吧是我你和]|"
    "ありがとうございます|ありがとう|ください|どうやって|どうすれば|について|でしょうか|ですか|ますか|です|ます|なぜ|"
    "(?<![ぁ-ゖ])[ぁ-ゖ]{1,2}(?![ぁ-ゖ])"
)

# Forms that a stemmer cannot join: a question asks "did she buy", and its answer says "bought".
# Those that are more often another word (bit, ground, lay, rose) are left out.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    choose chose chosen, come came, deal dealt, dig dug, draw drew drawn, drink drank drunk, drive drove driven,
    eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown flying,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, go goes went gone,
    grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, lead led,
    learn learnt, leave left, lend lent, lose lost, make made, mean meant, meet met, pay paid, rebuild rebuilt,
    rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, seek sought, sell sold, send sent,
    shoot shot, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood,
    steal stole stolen, stick stuck, swim swam swum, take took taken, teach taught, tell told, think thought,
    throw threw thrown, try tried, understand understood, wake woke woken, wear wore worn, win won,
    write wrote written, child children, person people, man men, woman women, foot feet, mouse mice, index indices
"""

# Tools and styles of which a project, for one purpose, has one.
_RIVALS = (
    "npm pnpm yarn bun",
    "pip poetry uv pipenv conda pdm",
    "jest vitest mocha jasmine",
    "pytest unittest nose",
    "cypress playwright selenium puppeteer",
    "webpack vite rollup esbuild parcel",
    "eslint biome oxlint",
    "flake8 pylint ruff",
    "mypy pyright",
    "maven gradle bazel",
    "postgres postgresql mysql mariadb sqlite mongodb",
    "redis memcached valkey",
    "kafka rabbitmq sqs nats",
    "aws gcp azure heroku vercel netlify",
    "jenkins circleci travis buildkite",
    "docker podman",
    "terraform pulumi cloudformation",
    "react vue svelte angular",
    "django flask fastapi",
    "bash zsh fish",
    "tabs spaces",
)


class _Stemmer:
    """The Porter stemmer that SQLite ships: C speed, and nothing more to install."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}
        self._lock = allocate_lock()
        self._db: sqlite3.Connection | None = None

    def __call__(self, words: Iterable[str]) -> dict[str, str]:
        """Map each lower-case word to its stem. A word that is not plain English letters is its own stem."""
        wanted = set(words)
        with self._lock:
            if len(self._known) > _MOST_STEMS:
                self._known.clear()
            new = [w for w in wanted.difference(self._known) if len(w) > 3 and w.isascii() and w.isalpha()]
            if new:
                self._known.update(zip(new, self._ask(new), strict=True))
            return {word: self._known.get(word, word) for word in wanted}

    def _ask(self, words: list[str]) -> list[str]:
        if self._db is None:
            import sqlite3

            self._db = sqlite3.connect(":memory:", check_same_thread=False)
            self._db.execute("CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize='porter ascii')")
            self._db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")
        try:
            self._db.execute("INSERT INTO words VALUES (?)", (" ".join(words),))
            return [term for (term,) in self._db.execute("SELECT term FROM stems ORDER BY offset")]
        finally:
            self._db.rollback()


stems = _Stemmer()


@cache
def common_terms() -> frozenset[str]:
    """The stems of the words that say little about a subject."""
    return frozenset(stems(COMMON).values())


def irregular_forms(term: str) -> tuple[str, ...]:
    """The stems of all the forms of a stem's word, itself included."""
    return _irregular().get(term, (term,))


@cache
def _irregular() -> dict[str, tuple[str, ...]]:
    stem = stems(_IRREGULAR.replace(",", " ").split())
    groups = [tuple(dict.fromkeys(stem[form] for form in forms.split())) for forms in _IRREGULAR.split(",")]
    return {term: group for group in groups for term in group}


def is_unspaced(term: str) -> bool:
    """Whether a term is a piece of Chinese, Japanese, Korean or Thai."""
    return not term.isascii() and re.match(_UNSPACED, term) is not None


def words(text: str) -> list[str]:
    """The words of a text as written, less accents. `src/app.py`, `--force` and `C++` are each one word."""
    if not text.isascii():
        text = _fold(text)
    elif (bare := text.lstrip(_AROUND).rstrip(_AROUND + ".")).isalpha():
        return [bare] if len(bare) <= _LONGEST else []
    if "'" in text:
        text = " ".join([re.sub(_CONTRACTION, "", piece) if "'" in piece else piece for piece in text.split(" ")])
    found = re.findall(_WORD, text)
    is_long = len(text) > _LONGEST and max(map(len, found), default=0) > _LONGEST
    return [word for word in found if len(word) <= _LONGEST or is_unspaced(word)] if is_long else found


def _fold(text: str) -> str:
    import unicodedata

    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.replace("\u2019", "'")))
    whole = unicodedata.normalize("NFC", bare)
    # The pattern is slow to compile, and most texts come here for a dash or an arrow.
    has_script = any(char >= "\u3041" or "\u0e00" <= char <= "\u0e7f" for char in set(whole))
    return re.sub(_UNSPACED, r" \g<0> ", whole) if has_script else whole


def _forms(word: str) -> list[str]:
    """A word whole, then its parts: `getUserName` is also found by `user`."""
    whole = word.casefold()
    if word.isdecimal() or (word.isalpha() and (word[1:].islower() or word.isupper())):
        return [whole]
    forms = [whole]
    if "/" in whole:
        forms.append(whole.rpartition("/")[2])
    for part in re.findall(_PART, word):
        forms.append(part.casefold())
        if not part.islower():
            forms += [hump.casefold() for hump in re.split(_HUMP, part)]
    return list(dict.fromkeys(forms))


def _pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(len(run) - 1)] or [run]


def entry_terms(text: str) -> list[str]:
    """The terms under which a text is indexed, with repeats."""
    return terms_of_each([text])[0]


def terms_of_each(texts: Iterable[str]) -> list[list[str]]:
    """The `entry_terms` of several texts. Asking the stemmer once for all of them is much quicker."""
    split = [text.split() for text in texts]
    known = _pieces.having(chain.from_iterable(split))
    return [list(chain.from_iterable(map(known.__getitem__, pieces))) for pieces in split]


class _Pieces:
    """The terms of whatever stands between spaces. Most come again, and working them out is a third of indexing."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, ...]] = {}
        self._characters = 0

    def having(self, pieces: Iterable[str]) -> dict[str, tuple[str, ...]]:
        known = self._known
        if new := set(pieces).difference(known):
            forms = {piece: _entry_forms(piece) for piece in new}
            stem = stems(chain.from_iterable(forms.values()))
            known.update({piece: tuple(map(stem.__getitem__, each)) for piece, each in forms.items()})
            self._characters += sum(map(len, new))
        if self._characters > _MOST_KEPT:
            # Replaced and not cleared, since it is still being read.
            self._known, self._characters = {}, 0
        return known


_pieces = _Pieces()


def _entry_forms(piece: str) -> list[str]:
    forms: list[str] = []
    for word in words(piece):
        if word.isascii() or not is_unspaced(word):
            forms += _forms(word)
        elif len(word) > 1:
            forms += [*_pairs(word), *word]
        else:
            forms.append(word)
    return [form for form in forms if form not in STOP]


def query_terms(text: str) -> dict[str, float]:
    """The terms to look up, in order, each with a weight of at most 1.

    The forms of one word share its weight, so that a long path does not count as five subjects.
    """
    weighted: list[tuple[str, float]] = []
    for word in words(text):
        if is_unspaced(word):
            runs = re.split(CJK_GRAMMAR, word)
            weighted += [(pair, PAIR_WEIGHT) for run in runs if run for pair in _pairs(run)]
        else:
            forms = [form for form in _forms(word) if form not in STOP]
            weighted += [(form, len(forms) ** -0.5) for form in forms]
    stem = stems(form for form, _ in weighted)
    common = common_terms()
    terms: dict[str, float] = {}
    for form, weight in weighted:
        term = stem[form]
        terms[term] = max(terms.get(term, 0.0), weight * (COMMON_WEIGHT if term in common else 1.0))
    return terms


def _starts(terms: Iterable[str]) -> tuple[str, ...]:
    """How every word begins that has one of these stems. Stemming cuts, and rewrites no more than the very end."""
    return tuple(term[: -2 if term.endswith("ble") else -1] or term for term in terms)


def held(text: str, terms: Collection[str]) -> set[str]:
    """Those of the terms under which a text is indexed. Only the words that could give one are read."""
    pieces, lower = text.split(), text.lower()
    # Accents and contractions are taken out of a word, so its letters tell nothing.
    kept = [] if text.isascii() else [piece for piece in pieces if not piece.isascii()]
    for mark in (*_starts(terms), "'"):
        if mark in lower:
            kept += [piece for piece in pieces if mark in piece.lower()]
    return set(terms).intersection(entry_terms(" ".join(kept)))


def sequence(text: str, among: Iterable[str] | None = None) -> list[str]:
    """One term a word, in order and without stop words, for finding phrases. `java.io.IOException` is its last name.

    With `among`, a word that cannot give one of those terms may be left unstemmed.
    """
    forms: list[str] = []
    for word in words(text):
        if not word.isascii() and is_unspaced(word):
            forms += _pairs(word)
        elif (form := word.rpartition(".")[2].casefold()) not in STOP:
            forms.append(form)
    starts = "" if among is None else _starts(among)
    stem = stems([form for form in forms if form.startswith(starts)])
    return list(map(stem.get, forms, forms))


def has_subject(text: str) -> bool:
    """Whether a text has any word beyond grammar and those that most requests share."""
    return len(text) > 1000 or not common_terms().issuperset(query_terms(text))


def subject(entry: Entry) -> frozenset[str]:
    """The terms that say what an entry is about."""
    return frozenset(entry_terms(f"{entry.title}\n{entry.summary}\n{entry.text[:MOST_COMPARED]}")) - common_terms()


def share(first: Set[str], second: Set[str]) -> float:
    """From 0 for nothing in common to 1 for the same terms."""
    return float(len(first & second) / (len(first) * len(second)) ** 0.5) if first and second else 0.0


def keywords(text: str, most: int = MOST_KEYWORDS) -> tuple[str, ...]:
    """Lower case and without repeats: the most repeated first, then in the order in which they come."""
    found: list[str] = []
    for word in words(re.sub(_OPENING_VERB, "", text[:20_000])):
        found += re.split(CJK_GRAMMAR, word) if is_unspaced(word) else [word.casefold()]
    found = [word for word in found if word not in STOP and 1 < len(word) <= _LONGEST_KEYWORD and not word.isdigit()]
    stem = stems(found)
    common = common_terms()
    groups: dict[str, list[str]] = {}
    for word in found:
        if stem[word] not in common:
            groups.setdefault(stem[word], []).append(word)
    return tuple(group[0] for group in sorted(groups.values(), key=len, reverse=True)[:most])


def is_switch(prompt: str, current: Sequence[str], previous: Sequence[str]) -> bool:
    """mem-skill's rule: a cue word, or at least 40% of the keywords changed."""
    if not previous or re.search(_CUES, prompt):
        return True
    if not current:
        return False
    now, then = set(stems(current).values()), set(stems(previous).values())
    return len(now & then) * 5 <= max(len(now), len(then)) * 3


@cache
def _rival_names() -> list[dict[str, str]]:
    """For each family, its names by their stems."""
    stemmed = (stems(family.split()) for family in _RIVALS)
    return [{stem: name.replace("postgresql", "postgres") for name, stem in each.items()} for each in stemmed]


def rivals(first: set[str], second: set[str]) -> list[tuple[str, str]]:
    """Each pair of alternatives, where two sets of terms choose differently."""
    found = []
    for names in _rival_names():
        if first.isdisjoint(names):
            continue
        ours, theirs = ({names[term] for term in terms & names.keys()} for terms in (first, second))
        if ours and theirs and not ours & theirs:
            found.append((min(ours), min(theirs)))
    return found


def families(text: str) -> list[str]:
    """The alternatives to each tool or style that a text names."""
    named = set(re.findall(r"[a-z0-9]+", text.lower()))
    return [family for family in _RIVALS if not named.isdisjoint(family.split())]


def count_tokens(text: str) -> int:
    """Each model counts differently, so this errs on the high side."""
    beyond_ascii = len(text.encode("utf-8", "replace")) - len(text.encode("ascii", "ignore"))
    # Two tokens for a Chinese or Japanese character, and more for an emoji.
    return max(len(re.findall(_TOKEN, text)), len(text) * 2 // 7) + (beyond_ascii * 2 + 2) // 3
