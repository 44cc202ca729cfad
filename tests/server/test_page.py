"""The server's page, in a browser."""

import signal

import pytest
from browsing import needs_browser, open_browser, page_overflow
from serving import TEXT, ask, serving, wait_until

import zhtk

pytestmark = [pytest.mark.slow, needs_browser]
TOPICS = ["苹果", "汽车", "音乐", "足球", "电脑"]


@pytest.fixture(scope="module")
def browser():
    with open_browser() as driver:
        yield driver


def shown(browser, selector):
    return browser.find_element("css selector", selector).text


def submit(browser, text, token=""):
    """Type a question, press Enter, and wait for the outcome."""
    browser.execute_script("find('#text').value = arguments[0]; find('#token').value = arguments[1]", text, token)
    browser.find_element("css selector", "#text").send_keys("\n")
    wait_until(lambda: "…" not in shown(browser, "#message"))


def replace_model(server, rows):
    before = ask(server, "/info")[1]["sha256"]
    zhtk.train(rows).save("live.zhtk")
    wait_until(lambda: ask(server, "/info")[1]["sha256"] != before)


def test_it_shows_the_servers_own_answer(browser):
    fruit = [{"text": f"想买{name}水果{at}", "label": f"水果##{name}"} for name in ("香蕉", "葡萄") for at in range(6)]
    cars = [{"text": f"修理{name}汽车{at}", "label": f"汽车##{name}"} for name in ("轮胎", "引擎") for at in range(6)]
    zhtk.train(fruit + cars).save("live.zhtk")
    with serving("live.zhtk", "--threshold", "0.8") as server:
        browser.get(f"http://127.0.0.1:{server.port}/")
        submit(browser, "想买香蕉水果")
        assert shown(browser, "#answer").startswith("水果 › 香蕉")
        assert "香蕉\n+" in shown(browser, "#words")

        submit(browser, "想买水果")
        assert shown(browser, "#answer").split("\n")[0] == "水果" and "upper level" in shown(browser, "#reason")

        for text in "香蕉轮胎", "":
            assert ask(server, "/predict", {"text": text})[1]["predictions"][0]["pred"] is None
            submit(browser, text)
            assert shown(browser, "#answer") == "The model does not know."

        subsets = [[name for bit, name in enumerate(TOPICS) if number >> bit & 1] for number in range(1, 32)]
        replace_model(server, [{"text": "和".join(names) + end, "label": names} for names in subsets for end in "吧呢"])
        text = "和".join(TOPICS[:4])
        submit(browser, text)
        chosen = ask(server, "/predict", {"text": text})[1]["predictions"][0]["pred"]
        assert len(chosen) == 4 and shown(browser, "#answer").split("\n")[::2] == chosen


def test_failures_clear_the_answer_and_are_said_in_the_chosen_language(browser, model_file):
    with serving(model_file, "--token", "s3cret") as server:
        browser.get(f"http://127.0.0.1:{server.port}/")
        browser.find_element("css selector", "#language").click()
        browser.refresh()
        assert shown(browser, "h1") == "试一试模型"

        for is_composing, key_code in (True, 13), (False, 229):
            key = {"key": "Enter", "isComposing": is_composing, "keyCode": key_code}
            browser.execute_script("find('#text').dispatchEvent(new KeyboardEvent('keydown', arguments[0]))", key)
            assert shown(browser, "#message") == ""

        failures = [(TEXT, "", "需要令牌"), (TEXT, "s3", "令牌错误"), (TEXT, "密码", "令牌错误")]
        for text, token, message in [*failures, ("税" * 20_001, "s3cret", "太长")]:
            submit(browser, f"<b>{TEXT}{'7' * 90}", "s3cret")
            assert not browser.find_elements("css selector", "b")
            assert "发票丢失" in shown(browser, "#answer") and page_overflow(browser) == 0
            submit(browser, text, token)
            assert message in shown(browser, "#message") and "发票丢失" not in shown(browser, "body")

        submit(browser, TEXT, "s3cret")
        browser.execute_script("window.setTimeout = (action) => { window.timeOut = action; }")
        server.send_signal(signal.SIGSTOP)
        browser.find_element("css selector", "#text").send_keys("\n")
        assert "正在等待" in shown(browser, "#message") and "发票丢失" not in shown(browser, "body")
        browser.execute_script("timeOut()")
        wait_until(lambda: "20 秒" in shown(browser, "#message"))
    submit(browser, TEXT, "s3cret")
    assert "正在运行" in shown(browser, "#message")
