"""The bounds on a link's settings, and the queue that follows from them."""

from secbed.plan.model import ETHERNET_HEADER

SLOWEST, FASTEST = 1e3, 40e9
LONGEST_DELAY = 3600
SMALLEST_MTU, LARGEST_MTU = 576, 9000
LARGEST_QUEUE = 2**31
QUEUE_SECONDS, QUEUE_PACKETS = 0.05, 10


def usual_queue(rate: float, round_trip: float, mtu: float) -> int:
    """One round trip's worth of bytes, but no less than QUEUE_SECONDS' worth or QUEUE_PACKETS."""
    carried = min(rate, FASTEST) * max(round_trip, QUEUE_SECONDS) / 8
    return int(min(max(carried, QUEUE_PACKETS * (mtu + ETHERNET_HEADER)), LARGEST_QUEUE))
