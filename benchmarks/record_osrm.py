"""Asks a real `osrm-routed` again for the replies that the tests compare the gateway's with.

To add a request, give it a key in the file, and run `python -m benchmarks.record_osrm`.
"""

import http.client
import json
from pathlib import Path

from benchmarks import osrm
from tests.support.processes import Cluster

ROOT = Path(__file__).parents[1]
REPLIES = ROOT / "tests/fixtures/osrm-town.json"


def main():
    lines = []
    with Cluster() as cluster:
        data = osrm.prepare_both(ROOT / "examples/town.osm", cluster.folder)
        link = http.client.HTTPConnection(osrm.routed(cluster, data, "mld").url[7:])
        for path in json.loads(REPLIES.read_text()):
            link.request("GET", path)
            reply = link.getresponse()
            lines.append(f"{json.dumps(path)}: {json.dumps([reply.status, json.load(reply)])}")
            link.close()
    REPLIES.write_text("{\n" + ",\n".join(lines) + "\n}\n")


main()
