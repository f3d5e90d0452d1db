"""Deals one hand of hold'em from another host, over mutual TLS, with Python's standard library.

    python3 dealer.py URL KEYS TABLE HAND >hand.json

KEYS is a folder with own.pem and peers.crt. See docs/engineer/remote.md.
"""

import http.client
import json
import ssl
import sys
import time
import urllib.parse
from pathlib import Path
from typing import Any

ATTEMPTS = 30


class Appliance:
    def __init__(self, url: str, keys: Path) -> None:
        self.address = urllib.parse.urlsplit(url).netloc
        # This trusts peers.crt alone, and checks that the certificate names the host.
        self.tls = ssl.create_default_context(cafile=keys / "peers.crt")
        self.tls.minimum_version = ssl.TLSVersion.TLSv1_3
        self.tls.load_cert_chain(keys / "own.pem")

    def call(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """Sends the same request until it is answered. A repeat never draws again."""
        failure: Exception
        for _ in range(ATTEMPTS):
            connection = http.client.HTTPSConnection(self.address, context=self.tls, timeout=10)
            try:
                if body is None:
                    connection.request("GET", path)
                else:
                    connection.request("POST", path, json.dumps(body))
                response = connection.getresponse()
                text = response.read()
                if response.status == 200:
                    return json.loads(text)
                failure = RuntimeError(f"{response.status}: {text.decode()}")
                if response.status not in (429, 503):
                    raise failure
            except ssl.SSLCertVerificationError:
                raise
            except (OSError, http.client.HTTPException) as lost:
                failure = lost
            finally:
                connection.close()
            time.sleep(1)
        raise failure


def main(url: str, keys: str, table: str, number: str) -> None:
    appliance = Appliance(url, Path(keys))
    table = "/v1/tables/" + urllib.parse.quote(table, safe="")
    hand = f"{table}/hands/{int(number)}"

    appliance.call(hand + "/commit", {})
    # Send each player the commit's receipt, and collect their seeds.
    deal = appliance.call(hand + "/deal", {"seats": [{"seed": "lucky 7"}, {}]})
    # Send each player the deal's receipt and their own cards, and take the bets.
    print("board:", *deal["board"], file=sys.stderr)
    appliance.call(hand + "/reveal", {})
    json.dump(appliance.call(hand), sys.stdout)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
