"""usage: drive_page.py chromium|firefox [TEST...]

Uses the pages of page.test as a reader would.
"""

import csv
import re
import subprocess
import sys
from itertools import combinations

import browser
from browser import DOWN, ENTER, ESCAPE, LEFT, TAB
from odd_names import HOST, SOURCE

tests = []


def on(name, **size):
    return lambda test: tests.append((test, name, size))


def text(selector):
    return page.value(f"document.querySelector({selector!r}).innerText")


def expect(selector, pattern):
    assert re.match(pattern, text(selector), re.S), (selector, text(selector))


def tab_to(selector):
    for _ in range(40):
        page.press(TAB)
        if page.value(f"document.activeElement === document.querySelector({selector!r})"):
            return
    raise AssertionError(f"the keyboard cannot reach {selector}")


def hover(x, y):
    """Both are JavaScript, in the canvas's pixels."""
    box = page.box("#canvas")
    x, y = page.value(f"[{x}, {y}]")
    page.point(box["x"] + x, box["y"] + y)


def colours_in(left, top, width=1, height=1):
    """The theme's colours that this part of the canvas has. The arguments are JavaScript."""
    return page.value(f"""((pixels) => [...doingNames, 'mark', 'accent'].filter((name) => {{
        const ink = [...channels(name), 255];
        return pixels.some((_, at) => at % 4 === 0 && ink.every((value, i) => value === pixels[at + i]));
      }}))(byId('canvas').getContext('2d').getImageData({left}, {top}, {width}, {height}).data)""")


def colours_at(time, rank, down=0.8):
    return colours_in(f"timeline.x({time})", f"timeline.y({rank}) + {down} * timeline.rowHeight")


def contrast(*names):
    def luminance(name):
        linear = [((value / 255 + 0.055) / 1.055) ** 2.4 for value in page.value(f"channels('{name}')")]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05
    return max(map(luminance, names)) / min(map(luminance, names))


@on("small")
def zooms_with_the_pointer():
    expect("#findings .sentence", "37% of the time is spent waiting in MPI_Recv at solver.c:88 for rank 0")
    expect("#view", "0 s to 4 s · ranks 0 to 1 · 1 message")
    assert colours_at(2, 1) == ["waiting"] and colours_at(2, 0) == colours_at(3.5, 1) == ["compute"]
    page.click("#zoom-in")
    expect("#view", "1 s to 3 s")
    page.click("#canvas", drag=400)
    expect("#view", r"\d+ ms to 2\.\d+ s")
    hover("timeline.x(2)", "timeline.middleOf(1)")
    expect("#readout", "Rank 1: 3 s of waiting in MPI_Recv at solver.c:88")
    page.click("#zoom-reset")
    expect("#view", "0 s to 4 s")


@on("small")
def works_by_keyboard():
    tab_to("#canvas")
    page.press("++" + LEFT + DOWN)
    expect("#view", "1.4 s to 2.4 s")
    expect("#readout", "Rank 1: 3 s of waiting")
    tab_to("#waits button")
    page.press(ENTER)
    expect("#caption", "Rank 1 waits 3 s in MPI_Recv at solver.c:88 for rank 0")
    assert "rank 0, MPI_Send solver.c:61" in text("#waits tr.chosen")
    tab_to("#matrix")
    expect("#cell", "From rank 0, to rank 1: 8 B in 1 message")
    page.press(LEFT)
    expect("#cell", "From rank 0, to rank 0: nothing")


@on("small")
def reads_in_both_themes():
    # Firefox is told that the system is dark.
    themes = ["dark", "light"] if sys.argv[1] == "firefox" else ["light", "dark"]
    for theme in themes:
        assert page.value("document.documentElement.dataset.theme") == theme
        assert min(contrast(ink, "card") for ink in ("text", "quiet", "accent", "mark")) > 4.5
        # The states can be told apart with no sense of hue at all.
        assert min(contrast(*pair) for pair in combinations(["compute", "transfer", "waiting"], 2)) > 1.4
        assert colours_at(2, 0) == ["compute"]
        page.click("#theme")


@on("small")
def tells_when_a_rank_finished():
    hover("timeline.x(3.8)", "timeline.middleOf(0)")
    expect("#readout", "Rank 0 finished at 3 s")


@on("small")
def draws_gains_as_large_as_they_are():
    gauges = page.value("""[...document.querySelectorAll('#sensitivity tbody tr, #efficiency tbody tr')].map((row) =>
        [row.querySelector('.gauge div').offsetWidth / row.querySelector('.gauge').offsetWidth, row.innerText])""")
    assert "50%" in text("#sensitivity")
    for share, row in gauges:
        assert abs(100 * share - float(re.search(r"(-?[\d.]+)%", row)[1])) < 2, (share, row)


@on("ring")
def follows_a_wait_back_to_the_late_rank():
    expect("#findings .sentence", r".*MPI_Recv at comm.c:5 \(from main.c:13\) .*rank 2.*in force, at force.c:40")
    assert "critical path" in text("#legend") and "follows from" not in text("#legend")
    page.click("#findings button")
    expect("#caption", r"Rank 1 waits .* for rank 0, which waits for rank 7, .*which waits for rank 3, which waits for "
                       r"rank 2\. Rank 2 is late from 12 ms of compute before MPI_Send .*in force, at force.c:40")
    assert "follows from" in text("#legend")
    start = "timeline.chosen.late_work.begin"
    assert page.value(f"timeline.begin < {start}")
    assert colours_at(f"{start} + 0.006", 2, down=0.02) == ["mark"]


@on("ring")
def keeps_the_caption_until_it_is_cleared():
    page.click("#waits button")
    caption = text("#caption")
    hover("100", "timeline.middleOf(5)")
    expect("#readout", "Rank 5")
    assert text("#caption") == caption != ""
    page.press(ESCAPE)
    assert page.value("[byId('chosen').offsetHeight, document.querySelector('tr.chosen')]") == [0, None]


@on("ring")
def shows_the_parts_of_the_run():
    expect("#parts", r".*start-up\s+30 ms.*steps\s+12\d ms.*end\s+20 ms")
    assert [band["name"] for band in page.value("timeline.bands")] == ["start-up", "steps", "end"]


@on("phase")
def marks_the_phase():
    assert "outside phase 1" in text("#legend")
    assert colours_at(0.02, 3) == colours_at(0.16, 0) == ["outside"] and colours_at(0.04, 3) == ["waiting"]
    (band,) = page.value("timeline.bands")
    assert band["name"] == "phase 1" and abs(band["begin"] - 0.03) < 1e-3 and abs(band["end"] - 0.15) < 2e-3


def marked_lines():
    return page.value("timeline.frame.marked.map((i) => "
                      "timeline.data.places[timeline.data.arrows.sent_in[i]].location)")


@on("funnel")
def shows_the_messages_of_a_bandwidth_finding():
    expect("#findings .sentence", ".* is bandwidth in MPI_Send at funnel.c:10")
    page.click("#findings button")
    expect("#caption", r"The messages of MPI_Send at funnel.c:10 are marked\. The one from rank . to rank 0 takes")
    assert set(marked_lines()) == {"funnel.c:10"} and len(marked_lines()) < page.value("timeline.frame.arrows.length")


@on("chatter")
def shows_the_messages_of_a_finding_of_small_ones():
    expect("#findings .tag", "small messages")
    page.click("#findings button")
    assert set(marked_lines()) == {"chatter.c:4"} and page.value("timeline.span < timeline.data.end / 5")


@on("funnel")
def names_the_other_end_of_a_send():
    index = page.value("report.waits.findIndex((wait) => wait.kind === 'contention' && wait.call === 'MPI_Send')")
    page.click(f"#waits tbody tr:nth-child({index + 1}) button")
    expect("#caption", "Rank [123] waits .* for its message to rank 0")
    assert "rank 0, MPI_Irecv funnel.c:7" in text("#waits tr.chosen")


@on("funnel")
def picks_the_nearest_of_close_arrows():
    # The three large ones meet at rank 0. This close to there, each is within the pointer's reach of the next.
    large = page.value("[...timeline.data.arrows.bytes.keys()].filter((i) => timeline.data.arrows.bytes[i] > 8)")[:3]
    for arrow in large:
        x0, y0, x1, y1 = page.value(f"timeline.endsOf({arrow})")
        x, y = x1 + (x0 - x1) / 10, y1 + (y0 - y1) / 10
        hover(x, y)
        expect("#readout", f"Message of 4 MB from rank {page.value(f'timeline.data.arrows.source[{arrow}]')} to rank 0")
        assert "accent" in colours_in((x0 + x1) / 2 - 2, (y0 + y1) / 2 - 2, 4, 4)


@on("funnel", height=400)
def reads_every_message_by_keyboard():
    tab_to("#canvas")
    page.press("g1" + ENTER)
    expect("#readout", "Rank 1")
    read = set()
    for _ in range(9):
        page.press("n")
        read.add(text("#readout"))
    assert len(read) == 9 and all(re.match("Message .* rank 1", line) for line in read), read
    assert page.value("""((box) => box.bottom <= innerHeight + 1 && document.elementFromPoint(box.x + 9, box.y + 9).id)(
        byId('readout').getBoundingClientRect())""") == "readout"
    page.press("n")
    expect("#readout", "The page holds no later message of rank 1")
    page.press("p")
    assert text("#readout") in read


@on("library")
def holds_the_longest_instance_of_every_wait():
    assert page.value("report.waits.length") >= 60 and "means where hatched" in text("#view")
    found = page.value("""report.waits.map(({longest, kind}, index) => {
        document.querySelectorAll('#waits tbody button')[index].click();
        const {states} = timeline.data;
        const time = (longest.begin + longest.end) / 2;
        let holds = false;
        timeline.data.forEachState(longest.rank, time, time, (i) => {
          holds = doingNames[states.doing[i]] === (kind === 'contention' ? 'transfer' : 'waiting') &&
              states.begin[i] <= longest.begin && states.end[i] >= longest.end;
        });
        return holds && timeline.shows(longest.rank) && timeline.begin <= longest.begin &&
            timeline.end >= longest.end &&
            timeline.data.isExact(longest.late_rank, longest.end) && timeline.chosen.begin === longest.begin;
      })""")
    assert all(found), found
    assert "means" not in text("#view")


@on("library", width=1000)
def fits_a_narrow_window():
    assert page.value("""[document.documentElement, ...document.querySelectorAll('.scroll')]
        .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.innerText.slice(0, 50))""") == []
    assert "MPI_Allreduce" in page.value("byId('path').textContent")
    assert page.value("""[...document.querySelectorAll('td code')].filter((each) => each.getClientRects().length > 1)
        .map((each) => each.innerText)""") == []


@on("large")
def has_all_messages_of_an_exact_rank():
    expect("#view", "0 s to .* ranks 0 to 4095")
    window = page.value("timeline.data.windows[0]")
    assert 2000 in window["ranks"] and f"exact for ranks {window['ranks'][0]} to" in text("#exactness")
    edge = window["ranks"][0]
    table = subprocess.check_output(f"ti export large.tip --model loggp --format csv --only-ranks {edge} -o -".split())
    sent = sorted(int(call["peer"]) for call in csv.DictReader(table.decode().splitlines())
                  if call["call"] == "MPI_Isend" and window["begin"] <= float(call["begin"]) <= window["end"])
    held = page.value("""((arrows, {ranks, begin, end}) => [...arrows.destination].filter((_, i) =>
        arrows.source[i] === ranks[0] && !arrows.of_collective[i] &&
        arrows.begin[i] >= begin && arrows.begin[i] <= end))(timeline.data.arrows, timeline.data.windows[0])""")
    assert sorted(held) == sent and set(sent) - set(window["ranks"]), (held, sent)
    tab_to("#canvas")
    page.press("eg2000" + ENTER)
    expect("#readout", r"Rank 2000: .* (in|before) MPI_")
    assert "means" not in text("#view")
    expect("#faults", r"Faults in the use of MPI\s+Not checked")


@on("large")
def says_where_there_are_only_means():
    assert "means, not single calls" in text("#legend")
    unheld = page.value("[...Array(4096).keys()].find((rank) => timeline.data.windows.every("
                        "({ranks}) => ranks.every((other) => Math.abs(other - rank) > 30)))")
    page.click("#go-to-rank")
    page.press(f"{unheld}{ENTER}++")
    expect("#readout", "Mean of ranks")
    assert "means only" in text("#view") and "messages" not in text("#view")
    page.click("#findings button")
    expect("#view", r".* · [1-9]\d* messages")
    assert "means" not in text("#view")


@on("odd")
def keeps_names_as_text():
    assert page.value("[document.title, document.querySelectorAll('img, b').length]") == ["odd.txt: ti report", 0]
    assert SOURCE.split("/")[-1] in text("#findings") and HOST in text("#links")
    assert "never received" in text("#faults") and "The platform is assumed" in text("#basis")


@on("empty")
def shows_an_empty_run():
    assert "No rank waits" in text("#waits")
    assert not re.search("NaN|undefined|null", text("main"))


with browser.firefox(dark=True) if sys.argv[1] == "firefox" else browser.chromium() as page:
    for test, name, size in tests:
        if test.__name__ in (sys.argv[2:] or [test.__name__]):
            print(test.__name__, flush=True)
            page.visit(f"{name}.html", **size)
            test()
            assert page.value("performance.getEntriesByType('resource')") == []
            assert page.console == [], page.console
