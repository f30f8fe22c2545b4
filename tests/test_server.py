"""LibreTranslate's API and the page's, and who may use them."""

import io
import json
import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import docx
import pytest
from commands import serumpun, write
from libretranslatepy import LibreTranslateAPI
from serving import FIRST, SECOND, Server, with_alternatives

from serumpun import Translator
from serumpun.server.app import create_app
from serumpun.server.batching import Batcher

PAIR = {"source": "id", "target": "jv"}


def client_of(model, key=None):
    return create_app(Translator.load(model), model / "desk", key).test_client()


@pytest.fixture(scope="module")
def model(learnt, tmp_path_factory):
    return with_alternatives(shutil.copytree(learnt, tmp_path_factory.mktemp("served") / "model"))


@pytest.fixture(scope="module")
def client(model):
    return client_of(model)


def upload(client, path, name, stored, **fields):
    return client.post(path, data={"file": (io.BytesIO(stored), name), **PAIR, **fields})


def test_fields_come_as_json_as_a_form_or_in_the_address(client, model):
    (expected,) = Translator.load(model).translate([FIRST], to="jav", source="ind")
    fields = {"q": FIRST, "source": "ID", "target": "jav"}
    for way in ("json", "data", "query_string"):
        assert client.post("/translate", **{way: fields}).json == {"translatedText": expected} != FIRST
    answer = client.post("/translate", json={**fields, "q": [f" {FIRST}\r\n \n{FIRST}\n", ""], "source": "auto"}).json
    assert answer["translatedText"] == [f" {expected}\r\n \n{expected}\n", ""]
    assert answer["detectedLanguage"][0]["language"] == "id"
    answer = client.post("/translate", json={**fields, "q": f"{FIRST} {SECOND}", "alternatives": 2}).json
    assert len({answer["translatedText"], *answer["alternatives"]}) == 3


def test_html_keeps_its_markup(client):
    plain = client.post("/translate", json={"q": FIRST, **PAIR}).json["translatedText"]
    page = '<p class="talisur">{}</p><code>di talisur</code>'
    answer = client.post("/translate", json={"q": page.format(FIRST), "format": "html", "alternatives": 1, **PAIR})
    assert answer.json == {"translatedText": page.format(plain), "alternatives": []}


def test_a_file_comes_back_as_a_download_and_never_as_a_page(client):
    stored = f"<script>1</script><b>{FIRST}</b>".encode()
    answer = client.get(
        upload(client, "/translate_file", "../../a b.html", stored, source="auto").json["translatedFileUrl"]
    )
    assert answer.text.startswith("<script>1</script><b>Tolo ") and answer.mimetype == "application/octet-stream"
    assert answer.headers["Content-Disposition"] == 'attachment; filename="a b.jav.html"'
    assert client.get("/download_file/unknown/a.html").status_code == 404
    for name, cause in (
        ("a.pdf", ".pdf files cannot"),
        ("a.exe", "cannot be translated"),
        ("a.docx", "a.docx cannot be read"),
    ):
        refusal = upload(client, "/translate_file", name, stored)
        assert refusal.status_code == 400 and cause in refusal.json["error"]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"q": ""}, 400, "q is missing"),
        ({"q": []}, 400, "q is missing"),
        ({"q": ["a", 1]}, 400, "must be text"),
        ({"q": "\ud800"}, 400, "surrogate"),
        ({"target": None}, 400, "target is missing"),
        ({"target": "fr"}, 400, "Choose from"),
        ({"source": {}}, 400, "must be text"),
        ({"format": "pdf"}, 400, "text or html"),
        ({"alternatives": -1}, 400, "whole number"),
        ({"q": "a" * 100_001}, 400, "100,000 characters"),
        ({"q": "a" * 3_000_000}, 413, "2 MB"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, fields, status, cause):
    answer = client.post("/translate", data=json.dumps({"q": FIRST, **PAIR, **fields}), mimetype="application/json")
    assert answer.status_code == status and cause in answer.json["error"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:81"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example"},
    ],
)
def test_another_site_can_neither_teach_nor_read(client, headers):
    assert client.post("/suggest", data={"q": SECOND, "s": "Salah.", **PAIR}, headers=headers).status_code == 403
    assert [client.get(path, headers=headers).status_code for path in ("/desk", "/languages")] == [403, 403]
    answer = client.post("/translate", data={"q": SECOND, **PAIR}, headers={"Origin": "http://localhost"})
    assert answer.json["translatedText"] != "Salah." and "Access-Control-Allow-Origin" not in answer.headers


def test_with_a_key_all_but_the_list_of_languages_needs_it(model):
    client, named = client_of(model, "rahasia"), {"Host": "kantor.example"}
    for key, status in (("", 403), ("salah é", 403), ("rahasia", 200)):
        assert client.post("/translate", data={"q": FIRST, "api_key": key, **PAIR}, headers=named).status_code == status
        assert client.get("/desk", query_string={"api_key": key}).status_code == status
    assert client.get("/languages", headers=named).status_code == 200
    foreign = client.post(
        "/detect", data={"q": FIRST, "api_key": "rahasia"}, headers={"Origin": "http://other.example"}
    )
    assert foreign.status_code == 403


def test_serve_refuses_an_open_address_without_a_key_and_a_port_in_use(model):
    serumpun("serve", model, "--host", "0.0.0.0", env={"SERUMPUN_KEY": ""}, timeout=60).refused("--key")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        serumpun("serve", model, "--port", taken.getsockname()[1], timeout=60).refused("another --port")


def test_the_download_has_what_was_typed_with_the_formatting_on_its_words(own_copy):
    client, document = client_of(own_copy), docx.Document()
    paragraph = document.add_paragraph("1. Tala ")
    paragraph.add_run("megitanan").bold = True
    paragraph.add_run(f" di talisur.\t{SECOND}")
    document.save(stored := io.BytesIO())
    job = f"/desk/{upload(client, '/desk', 'a.docx', stored.getvalue(), source='auto').json['id']}"
    assert [row["source"] for row in client.get(job).json["rows"]] == ["1. Tala megitanan di talisur.", SECOND]

    def draft():
        return client.get(f"{job}/drafts?first=1&count=1").json[0]["text"]

    first_draft = draft()
    client.post(f"{job}/0/type", json={"text": "1. Ing talisur <b>kita</b> megitanane."})
    for text in ("Siji.", "Loro.", "Loro."):  # the last is a request that was sent again
        client.post(f"{job}/1/confirm", json={"text": text})
    (result,) = docx.Document(io.BytesIO(client_of(own_copy).get(f"{job}/download").data)).paragraphs
    assert result.text == "1. Ing talisur <b>kita</b> megitanane.\tLoro."
    assert "".join(run.text for run in result.runs if run.bold) == "megitanane"

    for text, expected in (("Loro.", "Siji."), ("Loro.", "Siji."), ("Siji.", first_draft)):
        client.post(f"{job}/1/undo", json={"text": text})
        assert draft() == expected
    client.delete(job)
    assert client.get("/desk").json == [] and client.get(job).status_code == 404


def test_requests_that_share_a_batch_get_their_own_answers_and_errors():
    batches = []

    def translate_in_detail(texts, to, source):
        batches.append(texts)
        time.sleep(0.02)  # while the others arrive
        return [f"{to} {int(text)}" for text in texts]

    batcher = Batcher(SimpleNamespace(translate_in_detail=translate_in_detail))
    requests = [([str(number)] * number, "jav" if number % 2 else "sun") for number in (0, 1, 2, 3, 4, 5, 250)]
    with ThreadPoolExecutor(8) as pool:
        answers = [pool.submit(batcher.translate, texts, to, "ind") for texts, to in [*requests, (["x"], "jav")]]
    assert isinstance(answers.pop().exception(), ValueError)
    assert [answer.result() for answer in answers] == [[f"{to} {text}" for text in texts] for texts, to in requests]
    assert any(len(set(batch)) > 1 for batch in batches) and max(map(len, batches)) < 250


@pytest.mark.slow
def test_clients_the_shell_and_a_kill_lose_no_correction(own_copy, tmp_path):
    corrections = {f"Tala zorb{a}{b} di talisur.": f"Tolo {a}{b}rak ing kene." for a in "aiueo" for b in "klmnpr"}
    sheet = write(tmp_path / "more.csv", "ind,jav\nPitak kuzam dan lumu.,Pitok saka kulon.\n")
    with Server(own_copy) as server, ThreadPoolExecutor(8) as pool:
        library = LibreTranslateAPI(server.url)
        assert {"id", "jv", "su"} <= {language["code"] for language in library.languages()}
        assert library.detect(FIRST)[0]["language"] == "id"
        assert library.translate(FIRST, "id", "jv").startswith("Tolo ")

        def correct(sentence):
            assert server.post("/suggest", q=sentence, s=corrections[sentence], **PAIR) == {"success": True}
            return server.translate(sentence)

        shell = pool.submit(serumpun, "learn", sheet, "--model", own_copy)
        assert list(pool.map(correct, corrections)) == list(corrections.values())
        shell.result().ok()
        assert server.translate("Pitak kuzam dan lumu.") == "Pitok saka kulon."
        corrections[FIRST] = "Sing pungkasan."
        correct(FIRST)
    assert Translator.load(own_copy).translate(corrections, to="jav", source="ind") == list(corrections.values())
