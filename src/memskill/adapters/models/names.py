"""The models that are chosen by a short name."""

DEFAULT = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
KNOWN = (DEFAULT, MULTILINGUAL, CROSS_ENCODER)


def embedder(setting: str) -> str:
    return {"default": DEFAULT, "multilingual": MULTILINGUAL}.get(setting, setting)


def reranker(setting: str) -> str:
    return CROSS_ENCODER if setting == "default" else setting
