"""usage: odd_names.py

Writes odd.txt and odd.xml, whose source file, hosts and links have names that mean something in some format.
"""

from xml.sax.saxutils import quoteattr

SOURCE = "</script><!--<img src=x onerror=\"document.title='run'\">&amp;\\,%#{}é.c"
HOST = "=<b>\"h'#,&"

if __name__ == "__main__":
    lines = [f"0 location {SOURCE}\x1b[2J 7", "0 send 1 0 1000000 6", "0 send 1 5 8 6",
             "1 compute 1e9", f"1 location {SOURCE} 9", "1 recv 0 0 1000000 6"]
    with open("odd.txt", "wb") as trace:
        trace.write("".join(line + "\n" for line in lines).encode().replace(b"[2J", b"[2J\xff"))
    with open("odd.xml", "w", encoding="utf-8") as platform:
        platform.write(f'<platform version="4.1"><cluster id={quoteattr(HOST)} prefix={quoteattr(HOST)} '
                       'suffix="" radical="0-1" speed="1Gf" bw="1GBps" lat="1us"/></platform>')
