"""UC queue pairs on an RDMA card."""

from qpulink.link.queue_pair import QueuePair as VerbsQueuePair

__all__ = ["VerbsQueuePair"]
