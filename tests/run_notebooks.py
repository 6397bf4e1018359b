"""`nbdev-test`, with its arguments, but without IPython's store of past outputs."""

from IPython import InteractiveShell
from nbdev.test import nbdev_test

if __name__ == "__main__":
    # Each notebook's store is emptied at exit with a full garbage collection: over a minute in all.
    InteractiveShell.cache_size = 0
    nbdev_test()
