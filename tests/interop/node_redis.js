// Usage: node_redis.js PORT SCENARIO. libraries_test.c runs each scenario on an empty server.
"use strict";

const { deepEqual, ok, rejects } = require("node:assert/strict");
const { createClient, WatchError } = require("redis");

const [port, scenario] = process.argv.slice(2);

function connect() {
  return createClient({ url: `redis://127.0.0.1:${port}`, name: "scenario" }).connect();
}

const scenarios = {
  async cachesStringsOverResp3(cache) {
    deepEqual((await cache.sendCommand(["HELLO"])).proto, 3);
    deepEqual(await cache.set("page", "héllo", { expiration: { type: "EX", value: 100 } }), "OK");
    deepEqual(await cache.set("page", "other", { condition: "NX" }), null);
    deepEqual(await cache.mGet(["page", "missing"]), ["héllo", null]);
    ok((await cache.ttl("page")) > 0);

    const counts = await Promise.all(Array.from({ length: 1000 }, () => cache.incr("hits")));
    ok(counts.every((count, i) => count === i + 1));
  },

  async storesEachKindOfCollection(cache) {
    await cache.hSet("user", { name: "Ada", visits: 1 });
    deepEqual({ ...(await cache.hGetAll("user")) }, { name: "Ada", visits: "1" });
    await cache.rPush("recent", ["a", "b"]);
    deepEqual(await cache.lRange("recent", 0, -1), ["a", "b"]);
    await cache.sAdd("tags", ["x", "y"]);
    deepEqual((await cache.sMembers("tags")).sort(), ["x", "y"]);
    const board = [
      { value: "bob", score: -Infinity },
      { value: "ada", score: 2.5 },
    ];
    await cache.zAdd("board", board);
    deepEqual(await cache.zRangeWithScores("board", 0, -1), board);
    await rejects(cache.get("board"), /WRONGTYPE/);
  },

  async abortsAWatchedTransaction(cache) {
    const rival = await connect();
    deepEqual(await cache.multi().set("n", "1").incr("n").exec(), ["OK", 2]);
    await cache.watch("n");
    await rival.incr("n");
    await rejects(cache.multi().del("n").exec(), WatchError);
    deepEqual(await cache.get("n"), "3");
  },

  async waitsOnAQueue(cache) {
    const worker = await connect();
    deepEqual(await worker.blPop("jobs", 0.01), null);
    const job = worker.blPop("jobs", 0);
    while (!(await cache.info("clients")).includes("blocked_clients:1"));
    await cache.rPush("jobs", "first");
    deepEqual(await job, { key: "jobs", element: "first" });
  },

  async hearsMessagesBetweenReplies(cache) {
    const publisher = await connect();
    const heard = [];
    await cache.pSubscribe("news.*", (message, channel) => heard.push([channel, message]));
    deepEqual(await publisher.publish("news.tech", "hello"), 1);
    deepEqual(await cache.incr("n"), 1);
    deepEqual(heard, [["news.tech", "hello"]]);
  },

  async reconnectsAfterBeingKilled(cache) {
    const killer = await connect();
    const id = await cache.clientId();
    cache.on("error", () => {}); // the lost connection, which would otherwise be fatal
    const back = new Promise((resolve) => cache.on("ready", resolve));
    deepEqual(await killer.clientKill({ filter: "ID", id }), 1);
    await back;
    ok((await cache.clientId()) > id);
    deepEqual(await cache.clientGetName(), "scenario");
  },
};

// A rejection ends the process with a failure.
connect()
  .then(scenarios[scenario])
  .then(() => process.exit());
