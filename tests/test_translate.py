import pty
import re
import shutil
import signal
import subprocess
import termios

import pytest
from commands import BIN, lines_of, serumpun, write
from learnt import rows_of

import serumpun as package
from serumpun import Translator, UserError


@pytest.fixture(scope="module")
def translator(demo):
    return Translator.load(demo / "model")


def text(demo, language):
    return lines_of(demo / "data" / f"test.1.{language}.txt")


def test_a_moved_model_gives_the_recipes_output(demo, tmp_path):
    model = shutil.copytree(demo / "model", tmp_path / "elsewhere")
    source = write(tmp_path / "in.txt", "\ufeff" + "\r\n".join(text(demo, "mad")))
    assert serumpun(
        "translate", model, "--from", "mad", "--to", "sun", "--engine", "network", source
    ).lines == lines_of(demo / "hyp" / "mad-sun.txt")


def test_each_lines_language_is_detected(demo, translator):
    expected = [lines_of(demo / "hyp" / f"{source}-jav.txt")[0] for source in ("ind", "ban", "mad")]
    assert (
        translator.translate([text(demo, source)[0] for source in ("ind", "ban", "mad")], to="jv", engine="network")
        == expected
    )


def test_text_from_a_word_processor_or_a_web_page(corpus, tmp_path):
    table = write(tmp_path / "a.csv", (corpus / "train.csv").read_text().replace("k ", "' "))
    words = write(tmp_path / "words.csv", "mad,jav\nta'pa',tapak\n")
    translator = package.learn(table, tmp_path / "model", languages="mad,jav", dictionary=words)
    line = "Ta'pa' " + rows_of(corpus / "test.csv")[0]["mad"].lower()
    changes = [("'", "’"), ("'", "`"), ("'", "ʼ"), ("a", "a\u00ad"), (" ", "\u200b \u200e")]
    lines = [line, *(line.replace(*change) for change in changes)]
    clean, *others = translator.translate(lines, "jav", "mad")
    assert clean.startswith("Tapak ") and set(others) == {clean}


def test_blank_lines_stay_blank(demo, translator):
    first, second = text(demo, "ind")[:2]
    lines = serumpun("translate", demo / "model", "--to", "jav", input=f"{first}\n\n  \t\n{second}").lines
    assert [bool(line) for line in lines] == [True, False, False, True]
    assert serumpun("translate", demo / "model", "--to", "jav", input="").ok().stdout == ""
    assert translator.translate(["", " "], "jav") == ["", ""] and translator.translate([], "jav") == []


def test_a_paragraph_is_translated_whole(demo, translator):
    sentences = text(demo, "ind") * 45
    assert len(paragraph := " ".join(sentences)) > 100_000
    assert translator.translate([paragraph], "jav", "ind", beam=1) == [
        " ".join(translator.translate(sentences, "jav", "ind", beam=1))
    ]
    (output,) = translator.translate([" ".join(word.strip(".?!") for word in paragraph.split()[:600])], "jav", "ind")
    assert 570 < len(output.split()) < 630


def test_numbers_addresses_and_symbols_carry_over(demo, translator):
    noun = text(demo, "ind")[0].split()[0]
    kept = ["1945", "https://a.example/B?c=1", "@Dewi_7", "😀", "東京", "</s>", "<mask>", "{dan}", "__sun__"]
    for word, output in zip(
        kept, translator.translate([f"{noun} di {word}" for word in kept], "jav", "ind"), strict=True
    ):
        assert output.endswith(f" {word}") and output[0].isupper()


@pytest.mark.parametrize("form", ["“{}”", "**{}**", "{}…", "• {}", "«{}» –"])
def test_unknown_marks_do_not_derail_a_sentence(demo, translator, form):
    lines = [
        f"{first} {form.format(second)} {rest}"
        for first, second, rest in (s.split(" ", 2) for s in text(demo, "ind") if s.count(" ") > 2)
    ]
    outputs = translator.translate(lines, "jav", "ind", draft_weight=0.1)
    assert len(lines) > 10 and [re.sub(r"[\w -]", "", s) for s in outputs] == [re.sub(r"[\w -]", "", s) for s in lines]


@pytest.mark.parametrize("engine", ["lexicon", "network"])
def test_names_are_not_respelt(demo, translator, engine):
    first, *rest = next(line for line in text(demo, "ind") if len(line.split()) > 6)[:-1].split()
    name = " ".join(rest[:2])
    lines = [f"{first} {words} {' '.join(rest[2:])} KPK." for words in (name.title(), name)]
    kept, translated = translator.translate(lines, "mad", "ind", engine=engine)
    assert f" {name.title()} " in kept and kept.endswith(" KPK.") and name not in translated.lower()


def test_a_heading_stays_a_heading(demo, translator):
    line = next(line for line in text(demo, "ind") if len(line.split()) > 4)
    output, heading = translator.translate([line, line.title()], "jav", "ind", draft_weight=50)
    assert heading == output.title() != line.title()


def test_sampling_repeats_with_its_seed(demo, translator):
    options = {"sampling": True, "top_k": 20, "temperature": 3.0, "draft_weight": 0}
    first, again, other = (
        translator.translate(text(demo, "ind")[:5], "jav", seed=seed, **options) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_it_answers_line_by_line_and_ends_quietly(demo):
    command = [BIN / "serumpun", "translate", demo / "model", "--to", "jav", "--engine", "network"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job ignores Ctrl-C
    for stop, code in ((lambda process: process.send_signal(signal.SIGINT), 130), (close_the_pipe, 141)):
        with subprocess.Popen(command, encoding="utf-8", **pipes) as process:
            print(text(demo, "ind")[0], file=process.stdin, flush=True)
            assert process.stdout.readline().strip() == lines_of(demo / "hyp" / "ind-jav.txt")[0]
            stop(process)
            assert (process.wait(60), process.stderr.read()) == (code, "")


def test_a_file_shows_its_progress_at_a_terminal(demo):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [
        BIN / "serumpun",
        "translate",
        demo / "model",
        "--to",
        "jav",
        "--engine",
        "network",
        demo / "data" / "test.1.ind.txt",
    ]
    output = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True).stdout
    assert output == (demo / "hyp" / "ind-jav.txt").read_bytes()
    with open(screen, "rb", buffering=0) as shown, open(terminal):
        assert re.search("  0%.*100%.* of 60 lines", shown.read(9999).decode())


def close_the_pipe(process):
    process.stdout.close()
    print("more", file=process.stdin, flush=True)


def test_mistakes(demo, translator, tmp_path):
    serumpun("translate", demo / "model", "--to", "french").refused("Choose from: ind, sun, ban, mad, jav")
    serumpun("translate", demo / "model", "--to", "jav", write(tmp_path / "in", b"a\n\xe9\n")).refused(
        "in:2", "--encoding"
    )
    serumpun("translate", demo, "--to", "jav").refused("is not a model")
    with pytest.raises(UserError, match="list of lines"):
        translator.translate("a", "jav")
    for option in ("length_penalty", "draft_weight", "temperature"):
        with pytest.raises(UserError, match=option.replace("_", " ")):
            translator.translate(["a"], "jav", **{option: float("nan")})
    with pytest.raises(UserError, match="one translation a line"):
        translator.translate(["a"], "jav", nbest=3)
    with pytest.raises(UserError, match="Line 2 is nan"):
        translator.translate(["a", float("nan")], "jav")
