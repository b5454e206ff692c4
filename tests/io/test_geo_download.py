"""Accessions, against a server on loopback that is laid out like NCBI's."""

import gzip
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from quiredist.cohort.reading.read import read
from quiredist.cohort.store import import_cohort
from quiredist.errors import InputError
from quiredist.io import geo_download
from tests.io import domain_files as files
from tests.io.domain_files import FRAME, LABELS, assert_is_the_frame

FOLDER = "/geo/series/GSE12nnn/GSE12345/matrix/"
SERIES = FOLDER + "GSE12345_series_matrix.txt.gz"
ANNOTATED = "/geo/platforms/GPLnnn/GPL1/annot/GPL1.annot.gz"
SUBMITTED = "/geo/query/acc.cgi?targ=self&form=text&view=data&acc=GPL1"
PLATFORM = (
    b"^PLATFORM = GPL1\n!platform_table_begin\nID\tGene symbol\np1\tTP53\nNA\tMYC\n007\tMYC\n"
    b"!platform_table_end\n"
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        fault = server.faults.pop(0) if server.faults else None
        body = server.files.get(self.path)
        if fault == "silence":
            server.finished.wait()
        elif body is None or isinstance(fault, int):
            self.send_error(fault or 404)
        else:
            body = b"<html>Busy</html>" if fault == "page" else body
            self.send_response(200)
            if fault != "cut unannounced":
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:-5] if fault in ("cut", "cut unannounced") else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def geo(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.faults, server.finished = [], [], threading.Event()
        server.files = {
            SERIES: files.series_matrix(tmp_path / "a.gz", FRAME, LABELS).read_bytes(),
            ANNOTATED: gzip.compress(PLATFORM),
        }
        monkeypatch.setenv("QUIREDIST_GEO_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("QUIREDIST_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(geo_download, "WAITS_SECONDS", (0, 0, 0))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.finished.set()
        server.shutdown()


def genes(cohort):
    return cohort["gene"].values.tolist()


def test_a_series_comes_with_its_platform_and_is_cached(geo, tmp_path):
    assert genes(read("GSE12345")) == ["MYC", "TP53"]
    assert genes(import_cohort("gse12345", tmp_path / "a.zarr")) == ["MYC", "TP53"]
    assert geo.asked == [SERIES, ANNOTATED]


def test_the_platform_can_be_declined_or_replaced(geo):
    assert_is_the_frame(read("GSE12345", probes="none"))
    assert genes(read("GSE12345", probes={"p1": "EGFR"})) == ["EGFR"]
    assert geo.asked == [SERIES]


def test_a_dataset_with_the_submitters_platform(geo, tmp_path):
    dataset = files.soft(tmp_path / "a.gz", FRAME, LABELS).read_bytes()
    geo.files = {"/geo/datasets/GDSnnn/GDS1/soft/GDS1.soft.gz": dataset, SUBMITTED: PLATFORM}
    assert genes(read("GDS1")) == genes(read("GDS1")) == ["MYC", "TP53"]
    assert geo.asked[1:] == [ANNOTATED, SUBMITTED]


def test_a_platform_without_a_table_is_explained(geo):
    geo.files[SUBMITTED] = b"^PLATFORM = GPL1\n"
    del geo.files[ANNOTATED]
    with pytest.raises(InputError, match="--probes none"):
        read("GSE12345")


def test_several_platforms(geo):
    names = [f"GSE12345-GPL{n}_series_matrix.txt.gz" for n in (1, 2)]
    geo.files[FOLDER + names[0]] = geo.files.pop(SERIES)
    geo.files[FOLDER] = "".join(f'<a href="{name}">{name}</a>' for name in names).encode()
    with pytest.raises(InputError, match=r"instead: GSE12345-GPL1, GSE12345-GPL2\."):
        read("GSE12345")
    assert genes(read("GSE12345-GPL1")) == ["MYC", "TP53"]


def test_a_series_without_values_needs_no_platform(geo, tmp_path):
    geo.files[SERIES] = files.series_matrix(tmp_path / "a.gz", FRAME[[]], LABELS).read_bytes()
    with pytest.raises(InputError, match="no table of values"):
        read("GSE12345")
    assert geo.asked == [SERIES]


def test_an_unknown_accession_and_a_file_of_that_name(geo, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Check the accession"):
        read("GSE7")
    monkeypatch.chdir(tmp_path)
    files.gct(tmp_path / "GSE7", FRAME, LABELS)
    assert_is_the_frame(read("GSE7"))


@pytest.mark.slow
@pytest.mark.parametrize("fault", [503, 429, "cut", "cut unannounced", "page", "silence"])
def test_faults_are_retried_and_never_cached(geo, tmp_path, monkeypatch, fault):
    geo.faults = [fault] * 4
    with monkeypatch.context() as patch:
        patch.setattr(geo_download, "TIMEOUT_SECONDS", 0.2 if fault == "silence" else 60)
        with pytest.raises(InputError, match="Cannot download"):
            read("GSE12345")
    assert not list(tmp_path.glob("cache/*/*"))
    geo.faults = [503 if fault == "silence" else fault] * 3
    assert_is_the_frame(read("GSE12345", probes=False))
