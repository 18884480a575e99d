"""These values are in people's private state, so the code that makes them must keep giving them."""

from memskill.storage import sessions
from memskill.text import claims, prose

MIXED = "Don't use npm, e.g. in CI. Use pnpm!\n- 不要用 yarn。好吗？"


def test_the_key_of_a_rejected_claim():
    assert claims.key(MIXED) == "b0604832a1d19eadf5dba46aab08180f"
    assert claims.key("Deploy with Terraform instead of Pulumi; never on Friday") == "a9dbfca08fe788aa8c911c050679ade1"


def test_the_sentences_of_which_keys_are_made():
    assert prose.sentences(MIXED) == ["Don't use npm, e.g. in CI.", "Use pnpm!", "- 不要用 yarn。", "好吗？"]


def test_the_marks_of_typed_sentences():
    marks = ["b51ee14354cc887c", "cb0ac5698cce63f9", "f0a01963c3db3dbe", "c26214ce5cf76998", "08c19b4279c60fae"]
    assert sessions._sentence_marks(MIXED) == marks
