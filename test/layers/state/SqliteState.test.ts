import { chmodSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { SqlClient } from "@effect/sql"
import { expect, it, vi } from "@effect/vitest"
import Database from "better-sqlite3"
import { Context, Effect, Layer } from "effect"
import { Channels, Ownership, Receive, Send, SqliteState, State } from "postrider"
import { QaPlatform } from "postrider/testing"
import { commit, key, laneOf, outcome, put, set } from "../../../src/programs/testing/store/Writes.js"
import { newFile, onHost } from "./Sqlite.js"

const open = (filename: string) =>
  Effect.map(Layer.build(SqliteState.layer({ filename })), (context) => Context.get(context, State).store)

const gateway = (filename: string) => Layer.build(Layer.provide(Ownership.layer, SqliteState.layer({ filename })))

/** A closed store with some records in it. */
const usedFile = Effect.tap(newFile, (filename) => {
  const records = Array.from({ length: 200 }, (_, index) => put(String(index), { body: "x".repeat(500) }))
  return Effect.scoped(Effect.flatMap(open(filename), (store) => commit(store, records)))
})

it.scopedLive("only the owner can read the store and the files beside it, whatever its mode was", () =>
  Effect.gen(function* () {
    const nested = join(dirname(yield* newFile), "new", "state.db")
    const loose = yield* usedFile
    chmodSync(loose, 0o644)
    for (const filename of [nested, loose]) {
      yield* gateway(filename)
      const dir = dirname(filename)
      const modes = readdirSync(dir).map((name) => `${name} ${(statSync(join(dir, name)).mode & 0o777).toString(8)}`)
      expect(modes).toEqual(["state.db 600", "state.db-shm 600", "state.db-wal 600", "state.db.lock 600"])
    }
    expect(statSync(dirname(nested)).mode & 0o777).toBe(0o700)
  })
)

it.scopedLive("a second gateway is refused under any name of the file, while other commands work", () =>
  Effect.gen(function* () {
    const filename = yield* newFile
    yield* Effect.scoped(
      Effect.gen(function* () {
        const ownership = Context.get(yield* gateway(filename), Ownership)
        symlinkSync(filename, `${filename}.link`)
        for (const name of [filename, `${filename}.link`]) {
          const refusal = yield* Effect.flip(Effect.scoped(gateway(name)))
          expect(refusal).toMatchObject({ reason: "locked", message: expect.stringContaining(name) })
        }
        const beside = yield* open(filename)
        yield* commit(beside, [put("a")], [ownership.lease("any")])
        expect(yield* laneOf(beside)).toEqual(["a"])
      })
    )
    expect(yield* outcome(gateway(filename))).toBe("done")
  })
)

it.scopedLive("the connection that commits syncs each commit to the disk, on macOS too", () =>
  Effect.gen(function* () {
    const prepare = vi.spyOn(Database.prototype, "prepare")
    yield* Effect.addFinalizer(() => Effect.sync(() => prepare.mockRestore()))
    const onOwnFile = SqliteState.layer({ filename: yield* newFile })
    for (const layer of [onOwnFile, onHost("journal_mode = WAL", "synchronous = FULL")]) {
      yield* commit(Context.get(yield* Layer.build(layer), State).store, [put("a")])
      const connection = prepare.mock.contexts.at(-1)
      const settings = ["journal_mode", "synchronous", "fullfsync"].map((name) => connection.pragma(name)[0])
      expect(settings).toEqual([{ journal_mode: "wal" }, { synchronous: 2 }, { fullfsync: 1 }])
    }
  })
)

it.scopedLive("a commit waits for another process's lock, while timers and reads go on", () =>
  Effect.gen(function* () {
    const filename = yield* usedFile
    const store = yield* open(filename)
    const other = new Database(filename).exec("BEGIN IMMEDIATE")
    const waiting = yield* Effect.fork(commit(store, [put("late")]))
    yield* Effect.sleep(50)
    expect([yield* store.get("inbox", "late"), waiting.unsafePoll()]).toEqual([undefined, null])
    other.close()
    yield* waiting
    expect(yield* store.get("inbox", "late")).toMatchObject({ data: "late" })
  })
)

it.scopedLive.each(["", "-wal"])("nothing is committed once state.db%s has been deleted", (suffix) =>
  Effect.gen(function* () {
    const filename = yield* newFile
    const store = yield* open(filename)
    yield* commit(store, [put("a")])
    rmSync(filename + suffix)
    expect((yield* Effect.flip(commit(store, [put("b")]))).message).toContain("deleted or replaced")
  })
)

it.scopedLive("a store too large to check at the start takes nothing more once it has met a damaged page", () =>
  Effect.gen(function* () {
    const filename = yield* newFile
    yield* Effect.scoped(Effect.flatMap(open(filename), (store) => commit(store, [put("a", { table: "outbox" })])))
    const db = new Database(filename).exec("CREATE TABLE ballast AS SELECT zeroblob(17000000)")
    const page = db.prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'postrider_outbox'").pluck().get()
    db.close()
    writeFileSync(filename, readFileSync(filename).fill(0xab, (page - 1) * 8192, page * 8192))

    const store = yield* open(filename)
    expect(yield* Effect.flip(store.get("outbox", "a"))).toMatchObject({ reason: "damaged" })
    expect((yield* Effect.flip(commit(store, [put("b")]))).message).toContain(`${filename} is damaged`)
  })
)

const harms = {
  "from a newer release": (filename: string) =>
    new Database(filename).exec("INSERT INTO postrider_version VALUES (999)").close(),
  "that is no database": (filename: string) => writeFileSync(filename, "My diary. ".repeat(1000)),
  "that was cut short": (filename: string) => writeFileSync(filename, readFileSync(filename).subarray(0, -10_000)),
  "with an overwritten page": (filename: string) => {
    const bytes = readFileSync(filename)
    writeFileSync(filename, bytes.fill(0xab, bytes.length - 8192, bytes.length - 4096))
  }
}

it.scopedLive.each(Object.keys(harms))("a file %s is refused and left as it was", (harm) =>
  Effect.gen(function* () {
    const filename = yield* usedFile
    harms[harm](filename)
    const before = readFileSync(filename)
    const { reason, message } = yield* Effect.flip(Effect.scoped(gateway(filename)))
    expect(reason).toBe(harm.includes("newer") ? "newer" : "damaged")
    expect(message).toContain(filename)
    expect(readFileSync(filename).equals(before)).toBe(true)
    expect(readdirSync(dirname(filename))).toEqual(["state.db"])
  })
)

it.scopedLive.each(["synchronous = NORMAL", "synchronous = OFF", "journal_mode = MEMORY"])(
  "a host's client with %s is refused",
  (pragma) =>
    Effect.gen(function* () {
      const refusal = yield* Effect.flip(Layer.build(onHost("synchronous = FULL", pragma)))
      expect(refusal).toMatchObject({ reason: "unsafe", message: expect.stringContaining("synchronous = FULL") })
    })
)

it.live("with the disk full nothing is sent or accepted, what fits is still stored, and room is all it takes", () => {
  const platform = new QaPlatform()
  const gateway = Layer.merge(Send.layer, Receive.layer).pipe(
    Layer.provideMerge(Layer.merge(onHost("synchronous = FULL"), Channels.layer({ qa: platform.channel() })))
  )
  return Effect.gen(function* () {
    const sql = yield* SqlClient.SqlClient
    const { store } = yield* State
    const message = {
      channel: "qa",
      target: { kind: "direct", id: "chat" },
      body: { text: "word ".repeat(4000) }
    } as const
    const inbound = { ...message, id: "1", sender: { id: "user" } }
    // A limit below the file's size holds it at that size.
    yield* sql`PRAGMA max_page_count = 1`

    const full = { reason: "unavailable", message: "database or disk is full" }
    expect(yield* Effect.flip(Send.send(message))).toMatchObject(full)
    expect(yield* Effect.flip(Receive.accept(inbound))).toMatchObject(full)
    expect(platform.calls).toEqual([])
    const group = [put("a"), put("large", { body: "x".repeat(50_000) }), put("b")]
    const outcomes = Effect.forEach(group, (write) => outcome(commit(store, [write])), { concurrency: "unbounded" })
    expect(yield* outcomes).toEqual(["done", "unavailable", "done"])
    expect(yield* laneOf(store)).toEqual(["a", "b"])

    yield* sql`PRAGMA max_page_count = 100000`
    expect(yield* Receive.accept(inbound)).toMatchObject({ status: "recorded" })
    const { parts } = yield* Send.send(message)
    expect(platform.messages).toHaveLength(parts.length)
  }).pipe(Effect.provide(gateway))
})

it.scopedLive("a remembered entry is never older than the last commit, whoever wrote it", () =>
  Effect.gen(function* () {
    const filename = yield* newFile
    const [ours, theirs] = [yield* open(filename), yield* open(filename)]
    const read = Effect.map(ours.entry(key("k"), "asOfLastCommit"), (row) => row?.value)
    expect(yield* read).toBeUndefined()
    yield* commit(ours, [set("k", "ours")])
    expect(yield* read).toBe("ours")

    yield* commit(theirs, [set("k", "theirs")])
    expect((yield* ours.entry(key("k"))).value).toBe("theirs")
    yield* commit(ours, [put("unrelated")])
    expect(yield* read).toBe("theirs")
  })
)
