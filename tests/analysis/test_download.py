import hashlib
import socket
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest

from analysis import download, real

SEATS = b"author,seat_width_rating,overall_rating,wifi_rating\nsomeone,3,7,\nanother,2,,1\n"
PIN = {"repository": "a/b", "commit": "c", "path": "seat.csv", "sha256": hashlib.sha256(SEATS).hexdigest()}


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Puts a file at its pinned address on a local server, and returns the host."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "host")
    )
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def put(pin, content):
        path = tmp_path / "host" / pin["repository"] / pin["commit"] / pin["path"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return f"http://127.0.0.1:{server.server_port}"

    yield put
    server.shutdown()
    server.server_close()


@pytest.fixture
def no_network(monkeypatch):
    """A port of our own, on which nothing listens."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


@pytest.fixture
def fetched(serve, shared_data, tmp_path):
    def fetch(name):
        for pin in download.PINNED[name]:
            host = serve(pin, (shared_data / "originals" / Path(pin["path"]).name).read_bytes())
        download.main(name, tmp_path, host)
        return tmp_path / real.FILES[name]

    return fetch


@pytest.mark.parametrize("name", ["reviews", "trains"])
def test_an_original_becomes_the_table_that_was_made_by_hand(fetched, shared_data, name):
    pd.testing.assert_frame_equal(pd.read_csv(fetched(name)), pd.read_csv(shared_data / real.FILES[name]))


def test_the_airports_blanks_stay_apart_from_what_doesnt_apply(fetched, shared_data, monkeypatch):
    monkeypatch.setattr(real, "FOLDER", fetched("airport").parent)
    years = [pd.read_csv(path).filter(regex="^Q7") for path in sorted(shared_data.glob("originals/*SFO*"))]
    codes = pd.concat([year.set_axis(years[0].columns, axis=1) for year in years])
    codes = codes.apply(pd.to_numeric, errors="coerce").fillna(0)
    codes = codes[codes.pop("Q7ALL").between(1, 5) & codes.isin(range(1, 6)).any(axis=1)]
    for name, gap, other in [("airport", 6, 0), ("airport blanks", 0, 6)]:
        own, X = codes[(codes != other).all(axis=1)], real.load.__wrapped__(name).X
        assert X.shape == own.shape
        assert (X.isna().to_numpy() == (own == gap).to_numpy()).all()


def test_of_the_seats_only_the_ratings_are_kept(serve, tmp_path):
    assert list(download.fetch(tmp_path, serve(PIN, SEATS), {"seats": [PIN]})) == []
    expected = "seat_width_rating,wifi_rating,overall_rating\n3,,7.0\n"
    assert (tmp_path / real.FILES["seats"]).read_text() == expected


def test_a_file_with_another_hash_is_refused(serve, tmp_path):
    (fault,) = download.fetch(tmp_path, serve(PIN, SEATS + b"\n"), {"seats": [PIN]})
    assert "SHA-256 was not" in fault
    assert not (tmp_path / real.FILES["seats"]).exists()


def test_with_no_network_the_error_says_which_file_goes_where_and_that_works(no_network, tmp_path):
    (fault,) = download.fetch(tmp_path, no_network, {"seats": [PIN]})
    place = tmp_path / "originals" / "seat.csv"
    assert fault.startswith(f"Save {no_network}/a/b/c/seat.csv\n  as {place}\n")
    place.write_bytes(SEATS)
    assert list(download.fetch(tmp_path, no_network, {"seats": [PIN]})) == []
    assert (tmp_path / real.FILES["seats"]).is_file()


def test_one_run_names_every_missing_file_and_the_cars(no_network, tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        download.main("all", tmp_path, no_network)
    assert str(stop.value).count("Save ") == sum(map(len, download.PINNED.values()))
    assert "car.data" in capsys.readouterr().out


def test_the_cars_get_their_header(shared_data, tmp_path):
    table = (shared_data / real.FILES["cars"]).read_text()
    (tmp_path / "originals").mkdir()
    (tmp_path / "originals" / "car.data").write_text(table.partition("\n")[2])
    download.cars(tmp_path)
    assert (tmp_path / real.FILES["cars"]).read_text() == table
