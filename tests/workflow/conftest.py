import pytest
from small_book import PLAIN, write_book


@pytest.fixture
def book(tmp_path, monkeypatch):
    write_book(tmp_path, PLAIN)
    monkeypatch.chdir(tmp_path)
    return tmp_path
