"""Usage: redis_py.py PORT SCENARIO. libraries_test.c runs each scenario on an empty server."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import TestCase

import redis


def equal(actual, expected):
    assert actual == expected, f"expected {expected!r}, received {actual!r}"


def caches_strings_with_deadlines(cache):
    equal(cache.set("page", "héllo", ex=100), True)
    equal(cache.set("page", "other", nx=True), None)
    equal(cache.mget("page", "missing"), ["héllo", None])
    assert 0 < cache.ttl("page") <= 100
    equal(cache.getex("page", persist=True), "héllo")
    equal(cache.ttl("page"), -1)
    equal(cache.incr("hits", 5), 5)
    equal(cache.incrbyfloat("hits", 0.5), 5.5)
    equal(cache.delete("page", "hits", "missing"), 2)


def stores_each_kind_of_collection(cache):
    cache.hset("user", mapping={"name": "Ada", "visits": 1})
    cache.hincrby("user", "visits")
    equal(cache.hgetall("user"), {"name": "Ada", "visits": "2"})
    cache.rpush("recent", 3, 1, 2)
    equal(cache.sort("recent", desc=True), ["3", "2", "1"])
    cache.sadd("tags", "a", "b")
    equal(cache.smembers("tags"), {"a", "b"})
    cache.zadd("board", {"ada": 2.5, "bob": float("-inf")})
    equal(cache.zrange("board", 0, -1, withscores=True), [("bob", float("-inf")), ("ada", 2.5)])


def iterates_over_keys_and_members(cache):
    scores = {f"name:{i}": i for i in range(2000)}
    cache.mset(scores)
    cache.hset("hash", mapping=scores)
    cache.sadd("set", *scores)
    cache.zadd("zset", scores)
    equal(set(cache.scan_iter(match="name:*")), set(scores))
    equal(set(cache.scan_iter(_type="zset")), {"zset"})
    equal({field: int(value) for field, value in cache.hscan_iter("hash")}, scores)
    equal(set(cache.sscan_iter("set")), set(scores))
    equal(dict(cache.zscan_iter("zset")), scores)


def runs_pipelines_and_reports_their_errors(cache):
    for transaction in (False, True):
        pipeline = cache.pipeline(transaction=transaction)
        pipeline.set("n", 1).lpush("n", "x").incr("n")
        stored, error, count = pipeline.execute(raise_on_error=False)
        equal((stored, type(error), count), (True, redis.ResponseError, 2))


def retries_a_watched_transaction(cache):
    seen = []

    def double(pipeline):
        seen.append(int(pipeline.get("n")))
        if len(seen) == 1:
            cache.set("n", 10)  # on another connection of the pool
        pipeline.multi()
        pipeline.set("n", seen[-1] * 2)

    cache.set("n", 1)
    cache.transaction(double, "n")
    equal((seen, cache.get("n")), ([1, 10], "20"))


def waits_on_a_queue(cache):
    equal(cache.blpop("jobs", timeout=0.01), None)
    with ThreadPoolExecutor() as workers:
        job = workers.submit(cache.blpop, "jobs")
        while cache.info("clients")["blocked_clients"] == 0 and not job.done():
            time.sleep(0.001)
        cache.rpush("jobs", "first")
        equal(job.result(), ("jobs", "first"))


def hears_messages_and_keyspace_events(cache):
    cache.config_set("notify-keyspace-events", "E$")
    listener = cache.pubsub()
    listener.subscribe("news")
    listener.psubscribe("__keyevent@0__:*")
    heard = ((message["channel"], message["data"]) for message in listener.listen())
    equal([next(heard), next(heard)], [("news", 1), ("__keyevent@0__:*", 2)])
    equal(cache.publish("news", "hello"), 1)
    cache.set("k", "v")
    equal([next(heard), next(heard)], [("news", "hello"), ("__keyevent@0__:set", "k")])


def parses_the_introspection_commands(cache):
    cache.config_set("slowlog-log-slower-than", 0)
    cache.set("k", "v", ex=100)
    equal(cache.slowlog_get(1)[0]["command"], b"SET k v EX 100")
    equal(cache.config_get("databases"), {"databases": "16"})
    equal(cache.info()["db0"]["expires"], 1)
    equal(cache.info("commandstats")["cmdstat_set"]["calls"], 1)
    equal([client["name"] for client in cache.client_list()], ["scenario"])
    equal(cache.command()["get"]["arity"], 2)
    assert abs(cache.time()[0] - time.time()) < 60


def takes_turns_under_a_lock(cache):
    def add_one(_):
        with cache.lock("mutex", timeout=20, sleep=0.001):
            cache.set("total", int(cache.get("total") or 0) + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(100)))
    equal(cache.get("total"), "100")

    lock = cache.lock("mutex", timeout=100)
    assert lock.acquire() and not cache.lock("mutex").acquire(blocking=False)
    lock.extend(100)
    assert 100 < cache.ttl("mutex") <= 200
    lock.reacquire()
    assert cache.ttl("mutex") <= 100
    cache.set("mutex", "another's")
    with TestCase().assertRaises(redis.exceptions.LockNotOwnedError):
        lock.release()


def reloads_a_flushed_script(cache):
    add = cache.register_script("return redis.call('INCRBY', KEYS[1], ARGV[1])")
    equal(add(["n"], [2]), 2)
    cache.script_flush()
    equal(add(["n"], [3]), 5)
    cache.script_flush()
    equal(add(["n"], [4], cache.pipeline()).execute(), [9])


def serves_as_djangos_cache(client):
    from django.conf import settings
    from django.core.cache import cache

    port = client.connection_pool.connection_kwargs["port"]
    settings.configure(CACHES={"default": {"BACKEND": "django_redis.cache.RedisCache",
                                           "LOCATION": f"redis://127.0.0.1:{port}/1"}})
    cache.set_many({"page": {"title": "é"}, "hits": 1}, 100)
    equal([cache.incr("hits", 4), cache.decr("hits")], [5, 4])
    with TestCase().assertRaises(ValueError):
        cache.incr("missing")
    equal(cache.get_many(["page", "hits"]), {"page": {"title": "é"}, "hits": 4})
    assert 0 < cache.ttl("hits") <= 100 and cache.persist("hits")
    with cache.lock("mutex"):
        assert not cache.lock("mutex").acquire(blocking=False)
    equal(sorted(cache.keys("*")), ["hits", "page"])
    equal(cache.delete_pattern("p*"), 1)
    cache.clear()
    equal(cache.get("hits"), None)


if __name__ == "__main__":
    port, scenario = sys.argv[1:]
    globals()[scenario](
        redis.Redis("127.0.0.1", int(port), client_name="scenario", decode_responses=True,
                    socket_timeout=20))
