"""Reading pretrained word vectors, from files, folders and a hub."""

import hashlib
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import msgpack
import numpy as np
import pytest
from helpers import cli, topic_words, topical, write_vectors
from hypothesis import given
from hypothesis import strategies as st

import zhtk
from zhtk.features.word_vectors.murmur import murmur_hashes
from zhtk.features.word_vectors.sources import load_vectors
from zhtk.features.word_vectors.word2vec import Embeddings

ROWS = topical(24, 1)
TRAIN = "train --model wordvec --steps 'seg --mode space' -o m.zhtk --set vectors="


@given(st.lists(st.text(min_size=1, max_size=30)))
def test_words_hash_as_in_spacy(words):
    from spacy.strings import hash_string

    assert murmur_hashes(words).tolist() == list(map(hash_string, words))


def write_spacy_model(folder):
    found = Embeddings.read(write_vectors("words.vec"))
    (vocab := Path(folder, "vocab")).mkdir(parents=True)
    (vocab / "key2row").write_bytes(
        msgpack.packb({key: at for at, key in enumerate(murmur_hashes(found.words).tolist())})
    )
    with open(vocab / "vectors", "wb") as file:
        np.save(file, found.table)
    return found


def test_every_source_gives_the_same_vectors():
    write_spacy_model("package/model-1.0").write("words.bin")
    os.mkdir("folder")
    write_vectors("folder/any.txt")
    words = [topic_words(0)[:3], topic_words(2)[:1]]
    first, *others = (load_vectors(name).row_vectors(words) for name in ("words.vec", "words.bin", "folder", "package"))
    assert first.any(axis=1).all() and all((first == other).all() for other in others)


def test_a_fasttext_model_is_read():
    from gensim.models.fasttext import FastText, save_facebook_model

    model = FastText([row["text"].split() for row in ROWS], vector_size=6, min_count=1, bucket=50)
    save_facebook_model(model, "model.bin")
    assert load_vectors("model.bin").row_vectors([ROWS[0]["text"].split(), ["zzz"]]).any(axis=1).tolist() == [
        True,
        False,
    ]


def test_unknown_words_fall_back_on_their_case_or_characters():
    vectors = load_vectors(write_vectors("words.vec", ["NBA", "税", "Python"]))
    found = vectors.row_vectors([["nba"], ["NBA"], ["鑫税"], ["税"], ["python"], ["鑫燚", "qq"], []])
    assert found[0] == pytest.approx(found[1]) and found[2] == pytest.approx(found[3])
    assert found.any(axis=1).tolist() == [True] * 5 + [False] * 2


def test_a_changed_file_is_read_again():
    assert not load_vectors(write_vectors("words.vec")).row_vectors([["新"]]).any()
    assert load_vectors(write_vectors("words.vec", ["新"])).row_vectors([["新"]]).any()


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone.vec", "no such file"), ("my/gone.vec", "no such file"), ("empty", "neither"), ("cut", "cannot read")],
)
def test_bad_sources_are_named(name, message):
    os.mkdir("empty")
    write_spacy_model("cut")
    os.truncate("cut/vocab/vectors", 200)
    with pytest.raises(zhtk.DataError, match=message):
        zhtk.train(ROWS, "wordvec", settings={"vectors": name})


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.command)
        path = Path("served", self.path.partition("/team/vectors/resolve/main/")[2])
        content = path.read_bytes() if path.is_file() else b""
        self.send_response(200 if content else 404)
        headers = {"X-Repo-Commit": "a" * 40, "ETag": hashlib.sha1(content).hexdigest(), "Content-Length": len(content)}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def hub_at(port):
    return {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": os.path.abspath("hub"), "NO_PROXY": "127.0.0.1"}


def test_a_hubs_vectors_are_downloaded_once_and_travel_in_the_model():
    write_spacy_model("served")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        first = cli(f"{TRAIN}team/vectors", ROWS, hub_at(server.server_port))
        asked = len(server.requests)
        again = cli(f"{TRAIN}team/vectors", ROWS, hub_at(server.server_port))
        server.shutdown()
    assert first.status == 0 and "GET" in server.requests
    assert again.status == 0 and "downloading" not in again.err and len(server.requests) == asked
    empty = hub_at(server.server_port) | {"HF_HOME": os.path.abspath("other")}
    assert cli(f"predict -m m.zhtk --text {topic_words(3)[7]}", env=empty).records[0]["pred"] == "t3"


def test_without_a_network_the_ways_out_are_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = cli(f"{TRAIN}team/vectors", ROWS, hub_at(closed.getsockname()[1]))
    assert done.status == 1 and "HF_ENDPOINT" in done.err and "vectors=FOLDER" in done.err
    assert not os.path.exists("m.zhtk")
