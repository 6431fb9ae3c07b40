"""offer_packages.py PACKAGE...: gives a scenario's hosts, which have no route out, an apt repository of those."""

import os
import sys

from lab import Cluster
from lab.packages import download, offer

if __name__ == "__main__":
    cluster = Cluster.find(os.environ["SLURMWRIGHT_CLUSTER"])
    offer(cluster, download(cluster.image, sys.argv[1:]))
