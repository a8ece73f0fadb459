"""A soak test of one server on loopback: resource leaks, and latency under a class's load. Run with `make soak`."""

import asyncio
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from bayes_ui import startup
from benchmarks.support.app_driver import PAGES, run_server
from benchmarks.support.protocol_client import ProtocolClient

CLIENT_COUNT, CHANGE_COUNT, PLAYBACK_SECONDS = 40, 6, (5, 15)
RESTART_COUNT, TAB_COUNT = 500, 100
LARGE_JOB_QUERY = "size=200000&dimensions=10&n_components=10&methods=gibbs,cgs,vi&max_iter=100000"
_SESSION_TTL_SECONDS = 3  # how long the server keeps a disconnected session


async def simulate_user(client: ProtocolClient, index: int, latencies: list[float], change_count: int) -> None:
    rng = random.Random(index)
    await asyncio.sleep(rng.uniform(0, 10))
    async with client:
        await client.start_run()
        for change in range(change_count):
            await client.play_frames(rng.uniform(*PLAYBACK_SECONDS))
            seed = 1_000 * (index + 1) + change
            latencies.append(await client.start_run(seed))
            if f"={seed}&" not in f"{client.current_query}&":
                client.errors.append(f"client {index} sent seed {seed} but received {client.current_query}")


async def run_load_test(server_url: str, title: str, change_count: int) -> bool:
    """Return whether the 95th percentile of latency is at most 3 s, with no errors and no shared sessions."""
    clients = [ProtocolClient(server_url, PAGES[index % len(PAGES)]) for index in range(CLIENT_COUNT)]
    latencies: list[float] = []
    users = (simulate_user(client, index, latencies, change_count) for index, client in enumerate(clients))
    errors = [repr(error) for error in await asyncio.gather(*users, return_exceptions=True) if error]
    errors += [error for client in clients for error in client.errors]
    session_urls = [url for client in clients for url in set(client.session_urls)]
    shared_count = len(session_urls) - len(set(session_urls))
    median, p95 = np.percentile(latencies, [50, 95])
    print(
        f"{title}: {len(latencies)} changes, first frame in {median:.2f} s (median), {p95:.2f} s (95%), "
        f"{max(latencies):.2f} s (worst); {len(errors)} errors; {shared_count} sessions shared between clients",
        *errors[:3],
        sep="\n",
    )
    return bool(p95 <= 3 and not errors and not shared_count)


async def open_and_close_tabs(server_url: str, tab_count: int, restart_count: int) -> None:
    async def use_tab(index: int) -> None:
        async with ProtocolClient(server_url, PAGES[index % len(PAGES)]) as client:
            await client.start_run()
            for seed in range(restart_count // tab_count):
                await client.start_run(100 + seed + index)

    for start in range(0, tab_count, 4):
        await asyncio.gather(*map(use_tab, range(start, min(start + 4, tab_count))))


async def measure_idle_usage(server_url: str, process: psutil.Process) -> tuple[int, float]:
    """Return the thread count and the RSS in MB, after closed sessions have expired and idle workers have exited."""
    for _ in range(2):
        await asyncio.sleep(_SESSION_TTL_SECONDS + 8)
        async with ProtocolClient(server_url, PAGES[0]) as client:  # a new connection evicts the expired sessions
            await client.start_run()
    await asyncio.sleep(1)
    return process.num_threads(), process.memory_info().rss / 1e6


async def run_soak_test(server_url: str, process: psutil.Process) -> bool:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(CLIENT_COUNT + 2))
    for page_path in PAGES:  # import every module before measuring
        async with ProtocolClient(server_url, page_path) as client:
            await client.start_run()
            await client.is_idle.wait()
    await open_and_close_tabs(server_url, 12, 24)
    threads_before, megabytes_before = await measure_idle_usage(server_url, process)
    await open_and_close_tabs(server_url, TAB_COUNT, RESTART_COUNT)
    threads_after, megabytes_after = await measure_idle_usage(server_url, process)
    print(
        f"After {RESTART_COUNT} restarts in {TAB_COUNT} closed tabs: threads {threads_before} to {threads_after}, "
        f"memory {megabytes_before:.0f} to {megabytes_after:.0f} MB"
    )
    checks = [threads_after <= threads_before + 4, megabytes_after <= 1.2 * megabytes_before]
    checks.append(await run_load_test(server_url, f"{CLIENT_COUNT} clients", CHANGE_COUNT))
    async with ProtocolClient(server_url, "gaussian-mixture", LARGE_JOB_QUERY) as client:
        await client.start_run()
        checks.append(await run_load_test(server_url, f"{CLIENT_COUNT} clients and a large job", CHANGE_COUNT // 2))
        checks.append("size=200000" in client.current_query and not client.is_idle.is_set() and not client.errors)
    return all(checks)


if __name__ == "__main__":
    startup.compile_all()
    start_time = time.monotonic()
    with run_server("--server.disconnectedSessionTTL", str(_SESSION_TTL_SECONDS)) as (url, server_process):
        has_passed = asyncio.run(run_soak_test(url, psutil.Process(server_process.pid)))
    print(f"{'Passed' if has_passed else 'FAILED'} in {time.monotonic() - start_time:.0f} s")
    sys.exit(not has_passed)
