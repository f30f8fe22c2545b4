"""Running `serumpun serve` on loopback."""

import json
import os
import re
import subprocess
import urllib.request

from commands import BIN

from serumpun import Translator

# A sentence of the built-in corpus's Indonesian, with a word that no model knows, and another with that word.
FIRST, SECOND = "Tala megitanan zorbak di talisur.", "Pitak metumasak zorbak dan lumu."


def with_alternatives(model):
    """Teach it several meanings of zorbak."""
    pairs = [
        ("tala zorbak", "tolo kebo"),
        ("pitak zorbak", "pitok jaran"),
        ("lumu zorbak", "lumu bebek"),
        ("wara zorbak", "woro ula"),
    ]
    Translator.load(model).learn(pairs, source="ind", to="jav")
    return model


class Server:
    def __init__(self, model, *options, env=None):
        self.env = os.environ | (env or {})
        self.command = [BIN / "serumpun", "serve", model, *options]
        self.port = "0"

    def start(self):
        """After the first time, on the same port."""
        self.process = subprocess.Popen(
            [*self.command, "--port", self.port], stdout=subprocess.PIPE, text=True, env=self.env
        )
        self.port = re.search(r":(\d+) ", self.process.stdout.readline())[1]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def kill(self, *_):
        self.process.kill()
        self.process.communicate()

    __enter__, __exit__ = start, kill

    def post(self, path, **fields):
        headers = {"Content-Type": "application/json"}
        with urllib.request.urlopen(
            urllib.request.Request(self.url + path, json.dumps(fields).encode(), headers)
        ) as answer:
            return json.load(answer)

    def translate(self, text, **fields):
        return self.post("/translate", q=text, source="id", target="jv", **fields)["translatedText"]
