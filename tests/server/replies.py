"""Reading the API's lists, tables and refusals."""

import csv
import io


def follow(api, url):
    """Return the rows of every page."""
    results = []
    while url:
        page = api.get(url).json()
        results, url = results + page["results"], page["next"]
    return results


def table(api, url):
    response = api.get(url, headers={"Accept": "text/csv"})
    assert response.streaming and response["Content-Type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(b"".join(response).decode(), newline="")))


def refused(response):
    """Return the fields that a 400 names."""
    assert (response.status_code, response.json().keys()) == (400, {"detail", "problems"})
    return [problem["path"] for problem in response.json()["problems"]]
