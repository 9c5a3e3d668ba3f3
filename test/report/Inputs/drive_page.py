"""Uses the pages of page.test as a reader would."""

import re
from itertools import combinations

from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from browser import chromium, settle, visit
from odd_names import HOST, SOURCE


def find(selector):
    return driver.find_element(By.CSS_SELECTOR, selector)


def text(selector):
    settle(driver)
    return find(selector).text


def press(*keys):
    ActionChains(driver).send_keys(*keys).perform()


def tab_to(selector):
    for _ in range(40):
        press(Keys.TAB)
        if driver.switch_to.active_element == find(selector):
            return
    raise AssertionError(f"the keyboard cannot reach {selector}")


def expect(selector, start):
    assert text(selector).startswith(start), (selector, text(selector))


def colour_at(across, down):
    """Which of the timeline's three colours is at this share of its width and height."""
    settle(driver)
    return driver.execute_script("""
        const canvas = document.getElementById('canvas');
        const pixel = canvas.getContext('2d').getImageData(
            arguments[0] * canvas.width, arguments[1] * canvas.height, 1, 1).data;
        return doingNames.find((name) => channels(name).every((value, i) => value === pixel[i]));
    """, across, down)


def contrast(*names):
    def luminance(name):
        channels = driver.execute_script(f"return channels('{name}')")
        linear = [((value / 255 + 0.055) / 1.055) ** 2.4 for value in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05
    return max(map(luminance, names)) / min(map(luminance, names))


def zooms_with_the_pointer():
    expect("#findings .sentence", "37% of the time is spent waiting in MPI_Recv at solver.c:88 for rank 0")
    expect("#view", "0 s to 4 s · ranks 0 to 1 · 1 message")
    assert colour_at(0.5, 0.9) == "waiting" and colour_at(0.5, 0.3) == colour_at(0.9, 0.9) == "compute"
    find("#zoom-in").click()
    expect("#view", "1 s to 3 s")
    assert colour_at(0.9, 0.9) == "waiting"
    ActionChains(driver).drag_and_drop_by_offset(find("#canvas"), 400, 0).perform()
    assert re.match(r"\d+ ms to 2\.\d+ s", text("#view")), text("#view")
    ActionChains(driver).move_to_element_with_offset(find("#canvas"), 0, 40).perform()
    expect("#readout", "Rank 1: 3 s of waiting in MPI_Recv at solver.c:88")
    find("#zoom-reset").click()
    expect("#view", "0 s to 4 s")


def works_by_keyboard():
    tab_to("#canvas")
    press("+", "+", Keys.ARROW_LEFT, Keys.ARROW_DOWN)
    expect("#view", "1.4 s to 2.4 s")
    expect("#readout", "Rank 1: 3 s of waiting")
    tab_to("#waits button")
    press(Keys.ENTER)
    expect("#readout", "Rank 1 waits 3 s in MPI_Recv at solver.c:88 for rank 0")
    assert "rank 0, MPI_Send solver.c:61" in text("#waits tr.chosen")
    tab_to("#matrix")
    expect("#cell", "From rank 0, to rank 1: 8 B in 1 message")
    press(Keys.ARROW_LEFT)
    expect("#cell", "From rank 0, to rank 0: nothing")


def reads_in_both_themes():
    for scheme in "dark", "light":
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                               {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        settle(driver)
        assert find("html").get_attribute("data-theme") == scheme
        assert min(contrast(ink, "card") for ink in ("text", "quiet", "accent")) > 4.5
        # The states can be told apart with no sense of hue at all.
        assert min(contrast(*pair) for pair in combinations(["compute", "transfer", "waiting"], 2)) > 1.4
    find("#theme").click()
    assert find("html").get_attribute("data-theme") == "dark"
    assert colour_at(0.5, 0.3) == "compute"


def shows_a_large_run():
    expect("#view", "0 s to ")
    assert "ranks 0 to 4095" in text("#view") and "exact for ranks 0 to" in text("#exactness")
    ActionChains(driver).move_to_element(find("#canvas")).perform()
    expect("#readout", "Mean of ranks")
    find("#findings button").click()
    assert re.search(r"ranks \d+ to \d+ · .*[1-9]\d* messages", text("#view")), text("#view")
    press(Keys.ARROW_DOWN)
    assert re.match(r"Rank \d+: .* (in|before) MPI_", text("#readout")), text("#readout")
    expect("#faults", "Faults in the use of MPI\nNot checked")


def keeps_names_as_text():
    assert driver.title == "odd.txt: ti report"
    assert driver.find_elements(By.CSS_SELECTOR, "img, b") == []
    assert SOURCE.split("/")[-1] in text("#findings") and HOST in text("#links")
    assert "never received" in text("#faults") and "The platform is assumed" in text("#basis")


def shows_an_empty_run():
    assert "No rank waits" in text("#waits")
    assert not re.search("NaN|undefined|null", text("main"))


with chromium() as driver:
    for page, use in [("small", zooms_with_the_pointer), ("small", works_by_keyboard),
                      ("small", reads_in_both_themes), ("large", shows_a_large_run),
                      ("odd", keeps_names_as_text), ("empty", shows_an_empty_run)]:
        visit(driver, f"{page}.html")
        use()
        assert driver.execute_script("return performance.getEntriesByType('resource')") == []
        # Reading pixels, as only this test does, draws a hint from the browser.
        console = [line for line in driver.get_log("browser") if "willReadFrequently" not in line["message"]]
        assert console == [], console
