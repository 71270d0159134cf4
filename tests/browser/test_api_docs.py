from playwright.sync_api import expect


def test_the_api_can_be_tried_from_its_docs_with_no_other_host(page, server):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto("/api/v1/docs/")
    check = page.locator("#operations-experiments-experiments_check_create")
    check.locator(".opblock-summary-control").click()
    check.get_by_role("button", name="Try it out").click()
    check.locator("textarea").fill('{"algorithm": "ppo", "env": "CartPole-v1", "seeds": [0, 1, 2]}')
    check.get_by_role("button", name="Execute").click()
    expect(check.locator(".live-responses-table")).to_contain_text('"runs": 3')
    assert [url for url in requested if not url.startswith((server.url, "data:", "blob:"))] == []
