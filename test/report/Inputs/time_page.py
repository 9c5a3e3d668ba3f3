"""usage: time_page.py PAGE...

For bench/report_speed.py: prints how long each page takes to load, and its slowest frame while zooming.
"""

import pathlib
import sys
import time

from browser import chromium, visit

ZOOM = """
    const done = arguments[0];
    const frame = () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    (async () => {
      let slowest = 0;
      for (const key of '+-]]]]]]]]++++++++0') {
        const start = performance.now();
        document.getElementById('canvas').dispatchEvent(new KeyboardEvent('keydown', {key}));
        await frame();
        slowest = Math.max(slowest, performance.now() - start);
      }
      done(slowest);
    })();"""

with chromium() as driver:
    driver.get("about:blank")
    for page in sys.argv[1:]:
        start = time.perf_counter()
        visit(driver, page)
        loaded = time.perf_counter() - start
        slowest = driver.execute_async_script(ZOOM)
        print(f"{pathlib.Path(page).name}: loads in {loaded:.1f} s, slowest frame {slowest:.0f} ms")
