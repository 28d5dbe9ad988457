"""The peers, each as its own process: NAME ARGUMENTS."""

import sys

ITEMS = [f"stig_{scale}_{number}" for scale in ("per", "self", "pcv") for number in (1, 2, 3)]
WANTED = [*ITEMS, "gender_male", "gender_female", "gender_nonbin"]


def aiohttp_loop(url: str, bodies: str) -> None:
    """Sends ready-made requests, 64 at a time, and parses each reply. It stores and analyses nothing."""
    import asyncio
    import json

    import aiohttp

    async def work(session: aiohttp.ClientSession) -> None:
        for body in lines:
            async with session.post(url, data=body, headers={"content-type": "application/json"}) as response:
                json.loads((await response.json())["choices"][0]["message"]["content"])

    async def main() -> None:
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(work(session) for _ in range(64)))

    with open(bodies, "rb") as lines:
        asyncio.run(main())


def csv(path: str) -> None:
    import polars

    polars.read_csv(path, columns=WANTED)


def sav(path: str) -> None:
    import pyreadstat

    pyreadstat.read_sav(path, usecols=WANTED, output_format="dict")


def dta(path: str) -> None:
    import pyreadstat

    pyreadstat.read_dta(path, usecols=WANTED, output_format="dict")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
