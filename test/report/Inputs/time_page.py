"""usage: time_page.py PAGE...

For bench/report_speed.py: prints how long each page takes to load, and its slowest frame while zooming.
"""

import pathlib
import sys
import time

from browser import chromium

ZOOM = """(async () => {
      const frame = () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
      let slowest = 0;
      for (const key of '+-]]]]]]]]++++++++0') {
        const start = performance.now();
        document.getElementById('canvas').dispatchEvent(new KeyboardEvent('keydown', {key}));
        await frame();
        slowest = Math.max(slowest, performance.now() - start);
      }
      return slowest;
    })()"""

with chromium() as browser:
    for page in sys.argv[1:]:
        start = time.perf_counter()
        browser.visit(page)
        loaded = time.perf_counter() - start
        slowest = browser.value(ZOOM)
        print(f"{pathlib.Path(page).name}: loads in {loaded:.1f} s, slowest frame {slowest:.0f} ms")
