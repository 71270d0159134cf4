from paceline_server.experiments import run_log
from paceline_server.experiments.run_log import RunLog


def read_all(log, after=0):
    text = ""
    while (more := log.read(after))[1] != after:
        text, after = text + more[0], more[1]
    return text, after


def test_a_reader_that_keeps_up_gets_every_character_once_however_the_bytes_are_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(run_log, "PART_BYTES", 10)
    monkeypatch.setattr(run_log, "READ_BYTES", 5)
    log, written, text, offset = RunLog(tmp_path), ("naïve 🙂 text\n" * 20).encode(), "", 0
    for start in range(0, len(written), 7):
        log.append(written[start : start + 7])
        more, offset = read_all(log, offset)
        text += more
    assert (text.encode(), offset) == (written, len(written))


def test_a_flood_keeps_only_its_end_and_says_so(tmp_path):
    log = RunLog(tmp_path)
    for number in range(80):
        log.append(f"{number:02d}".encode() * 2**16)
    text, offset = read_all(log)
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.txt")) == 4 * 2**20
    assert text.startswith("[6,291,456 earlier bytes are no longer kept]\n4848") and text.endswith("7979")
    assert offset == 10 * 2**20


def test_a_log_that_is_empty_or_shorter_than_the_offset_gives_nothing(tmp_path):
    assert RunLog(tmp_path).read() == ("", 0)
    RunLog(tmp_path).append(b"bad \xff byte")
    assert (RunLog(tmp_path).read(), RunLog(tmp_path).read(2**63 - 1)) == (("bad � byte", 10), ("", 2**63 - 1))
