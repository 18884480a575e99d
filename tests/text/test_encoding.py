import codecs
import json
import subprocess
import sys

import pytest

from memskill.adapters.transcripts.reading import TranscriptFile
from memskill.curate import documents
from memskill.formats.document import Document


def test_utf_8_needs_no_library():
    code = (
        "import sys; from memskill.text.encoding import decode; "
        "decode('\\ufeffcaf\\xe9'.encode()); sys.exit('charset_normalizer' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "cp1252"),
    ],
)
def test_a_new_line_is_written_as_the_others_are(bom, encoding):
    document = Document("a.md", bom + "é\r\n".encode(encoding))
    document.append(["€"])
    assert (document.encode(), document.problems) == (bom + "é\r\n€\r\n".encode(encoding), [])


@pytest.mark.parametrize("stray", [b"\xe9", b"\x81"])
def test_a_stray_byte_in_utf_8_is_reported_at_its_line_and_kept(stray):
    data = "a — b\ncaf".encode() + stray + b"\n"
    document = Document("a.md", data)
    document.append(["c"])
    assert [problem.line for problem in document.problems] == [2]
    assert document.encode() == data + b"c\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_transcript_is_read(tmp_path, encoding):
    path = tmp_path / "a.jsonl"
    path.write_bytes((2 * (json.dumps({"text": "café"}, ensure_ascii=False) + "\r\n")).encode(encoding))
    assert list(TranscriptFile(str(path)).records()) == [{"text": "café"}] * 2


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("连接池的大小不要超过二十，否则数据库会拒绝连接。", "gbk"),
        ("このプロジェクトではpnpmを使ってください。", "shift_jis"),
        ("Не используйте npm в этом проекте, только pnpm.", "cp1251"),
        ("Não use npm, a configuração é outra.", "cp1252"),
    ],
)
def test_a_document_in_a_legacy_encoding_is_ingested(text, encoding):
    assert documents.read(text.encode(encoding), "a.txt")[1] == text
