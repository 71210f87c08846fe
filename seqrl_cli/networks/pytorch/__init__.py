"""What the torch trainers share."""

import os

# oneDNN keeps a kernel and its buffers for each shape that it meets, a thousand of them. Batches of
# sentences have ever new shapes, so that would take gigabytes and save no time.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "96")
os.environ.setdefault("LRU_CACHE_CAPACITY", "96")
