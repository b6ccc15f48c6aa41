"""Spark's daemon for Python workers, in a session on this machine that runs only this package's tasks.

Workers inherit what is set here, and so start sooner.
"""

import os
import sys

lazy from pyspark.daemon import manager

from ddml_spark.kernels.importing import collect_seldom, spare_unused

if __name__ == "__main__":
    # Spark puts its zipped PySpark first, which each worker would have to compile. The installed one is the driver's.
    sys.path.sort(key=lambda entry: entry.endswith((".zip", ".jar")))
    collect_seldom()
    os.register_at_fork(after_in_child=spare_unused)  # it imports Arrow, whose threads must not precede a fork
    manager()
