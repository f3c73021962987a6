"""How likely is a file transfer to fail, if an opponent jams the link at the worst moments?"""

from pathlib import Path

import bellmanite as bm

PACKETS, JAMS = 16, 3
protocol = Path(__file__).with_name("retransmission.prism")

failures = {}
print("tries   left alone   jammed     messages")
for tries in (3, 4, 5, 6):
    link = bm.load(protocol, constants={"PACKETS": PACKETS, "TRIES": tries, "JAMS": JAMS})
    least = bm.solve(link, bm.Reach("failed"), minimize=True).initial_value
    worst = bm.solve(link, bm.Reach("failed"))
    messages = bm.solve(link, bm.Total(until="over")).initial_value
    print(f"{tries:5}   {least:.2e}     {worst.initial_value:.2e}   at most {messages:.1f}")
    failures[tries] = least, worst.initial_value

moves = [worst.action(sent=0, lost=lost, jams=0) for lost in range(tries)]
print("After 0, 1, 2... losses of the first packet, the opponent should:", *moves)
