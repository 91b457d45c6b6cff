/** Two nodes in this process, so that a test can see which of them does what. */
import { expect, it } from "@effect/vitest"
import { Context, Deferred, Effect, Exit, Layer, Schedule, Scope } from "effect"
import { Agent, Channels, Ownership, Postrider, Receive, Send, State } from "postrider"
import { PostgresCluster } from "postrider/postgres"
import { type QaOptions, QaPlatform } from "postrider/testing"
import { eventually } from "../../support/Eventually.js"
import { usePostgres } from "../../support/Postgres.js"

const server = usePostgres()
const echo = Agent.fromEffect(({ text }) => Effect.succeed(text))
const chats = Array.from({ length: 40 }, (_, index) => `chat${index}`)
const to = (id: string, text: string) => ({ channel: "qa", target: { kind: "direct", id }, body: { text } }) as const
const texts = (platform: QaPlatform, chat?: string) => platform.visible(chat).map(({ text }) => text)

/** Each node has a platform of its own here, which shows what went through it. */
const startNode = Effect.fnUntraced(function* (url: string, agent = echo, options: QaOptions = {}, lease = "1 minute") {
  const platform = new QaPlatform({ kind: "keyed", ...options })
  const channels = Channels.layer({ qa: platform.channel({ dispatchMode: "followup", operators: ["user"] }) })
  const context = yield* Layer.build(
    Layer.fresh(
      Layer.provideMerge(Postrider.layer, Layer.mergeAll(PostgresCluster.layer({ url, lease }), agent, channels))
    )
  )
  const ownership = Context.get(context, Ownership)
  const say = (chat: string, text: string) =>
    Context.get(context, Receive).accept({ ...to(chat, text), id: text, sender: { id: "user" } })
  const owns = (chat: string) => ownership.lease(`qa/${chat}`) !== undefined
  return { platform, ownership, say, owns, send: Context.get(context, Send), state: Context.get(context, State) }
})

/** Two nodes that have shared the keys out, and a chat of each. */
const pair = Effect.fnUntraced(function* (agent = echo, options: QaOptions = {}) {
  const url = yield* Effect.promise(() => server().fresh())
  const [a, b] = yield* Effect.all([startNode(url, agent, options), startNode(url, agent, options)], { concurrency: 2 })
  const keys = Array.from({ length: 1000 }, (_, index) => `any/${index}`)
  const share = (node: typeof a) => keys.filter((key) => node.ownership.lease(key)).length
  yield* eventually(() => Math.min(share(a), share(b)) > 400 && share(a) + share(b) === keys.length)
  return { a, b, ofA: chats.find(a.owns), ofB: chats.find(b.owns) }
})

it.scopedLive("messages that reach the two nodes by turns are answered in order, by the chat's owner", () =>
  Effect.gen(function* () {
    const { a, b, ofA } = yield* pair()
    const said = Array.from({ length: 60 }, (_, index) => `message ${index}`)
    for (const [index, text] of said.entries()) {
      yield* (index % 2 === 0 ? b : a).say(ofA, text)
      if (index % 2 === 1) yield* eventually(() => texts(a.platform).length > index)
    }
    expect([texts(a.platform), texts(b.platform)]).toEqual([said, []])
    expect(yield* b.say(ofA, "message 1")).toMatchObject({ status: "duplicate" })
  })
)

it.scopedLive("a send from the other node brings its file along and its receipt back", () =>
  Effect.gen(function* () {
    const { a, b, ofB } = yield* pair()
    const file = {
      kind: "file",
      name: "a.bin",
      mimeType: "application/octet-stream",
      bytes: Uint8Array.of(0, 255, 7)
    } as const
    const receipt = yield* a.send.send({ ...to(ofB, "here"), attachments: [file] })
    expect(receipt.platformMessageIds).toEqual(b.platform.messages.map(({ id }) => id))
    expect(b.platform.messages.flatMap(({ files }) => files.map(({ bytes }) => [...bytes]))).toEqual([[0, 255, 7]])
  })
)

it.scopedLive("an approval that arrives at the other node lets the turn go on", () =>
  Effect.gen(function* () {
    const { a, b, ofA } = yield* pair(Agent.fromEffect((_, emit) => emit({ type: "permission", title: "Deploy" })))
    yield* b.say(ofA, "go")
    const prompt = yield* eventually(() => a.platform.messages.find(({ buttons }) => buttons))
    yield* b.say(ofA, prompt.buttons[0].command)
    yield* eventually(() => texts(a.platform).includes("approved"))
    expect(texts(b.platform)).toEqual([])
  })
)

it.scopedLive("a wait that one node was told to keep holds the whole account on the other", () =>
  Effect.gen(function* () {
    const { a, b, ofA, ofB } = yield* pair()
    a.platform.failNext({ kind: "rate_limit", retryAfterMs: 3_600_000, scope: "account" })
    yield* a.send.enqueue(to(ofA, "limited"))
    const refusal = yield* Effect.retry(Effect.flip(b.send.send(to(ofB, "too"))), Schedule.recurUpTo("20 seconds"))
    expect(refusal).toMatchObject({ _tag: "rate_limit", willRetry: true })
    expect([a.ownership.nodes(), b.ownership.nodes()]).toEqual([2, 2])
  })
)

it.scopedLive("only one node listens, and it makes every send of a platform that sends over that connection", () =>
  Effect.gen(function* () {
    const { a, b } = yield* pair(echo, { capabilities: { delivery: { overConnection: true } } })
    const [listener, other] = a.ownership.lease("listen/qa") ? [a, b] : [b, a]
    yield* Effect.forEach(chats, (chat) => other.send.send(to(chat, chat)), { concurrency: "unbounded" })
    expect(texts(listener.platform).toSorted()).toEqual(chats.toSorted())
    other.platform.inject("unheard")
    listener.platform.inject("heard")
    yield* eventually(() => texts(listener.platform, "chat").length > 0)
    expect([texts(listener.platform, "chat"), texts(other.platform), other.platform.acknowledged]).toEqual([
      ["heard"],
      [],
      0
    ])
  })
)

it.scopedLive("turns that outlast the lease three times over run once and one at a time, even as a node joins", () =>
  Effect.gen(function* () {
    const url = yield* Effect.promise(() => server().fresh())
    const finish = yield* Deferred.make<void>()
    const begun: Array<string> = []
    const agent = Agent.fromEffect(({ text }) => (begun.push(text), Effect.as(finish, text)))
    const a = yield* startNode(url, agent, {}, "6 seconds")
    const some = chats.slice(0, 24)
    for (const chat of some) for (const text of ["first", "second"]) yield* a.say(chat, `${chat} ${text}`)
    yield* eventually(() => begun.length === some.length)

    // What is tested is that this time passes and nothing happens.
    yield* Effect.sleep("12 seconds")
    const b = yield* startNode(url, agent, {}, "6 seconds")
    yield* eventually(() => some.some(b.owns))
    yield* Effect.sleep("6 seconds")
    expect(begun).toHaveLength(some.length)
    yield* Deferred.succeed(finish, undefined)
    yield* eventually(() => texts(a.platform).length + texts(b.platform).length === some.length * 2)
    for (const chat of some)
      expect([...texts(a.platform, chat), ...texts(b.platform, chat)]).toEqual([`${chat} first`, `${chat} second`])
    expect(begun).toHaveLength(some.length * 2)
    expect(texts(b.platform)).not.toEqual([])
  })
)

it.scopedLive("a node that stops is not taken for dead, however slowly it passes on its last lane", () =>
  Effect.gen(function* () {
    const url = yield* Effect.promise(() => server().fresh())
    const sql = (text: string) => server().sql(url, text)
    const isKept = async () => (await sql("SELECT 1 FROM postrider_entries WHERE name LIKE 'kept-lane %'")).length > 0
    const finish = yield* Deferred.make<void>()
    let hasBegun = false
    const silent = Agent.fromEffect(() => ((hasBegun = true), finish))
    const lifeOfA = yield* Effect.acquireRelease(Scope.make(), Scope.close)
    const a = yield* Scope.extend(startNode(url, silent), lifeOfA)
    yield* a.say("chat", "hello")
    yield* eventually(() => hasBegun)
    const b = yield* startNode(url)
    yield* Effect.promise(() =>
      sql(`CREATE FUNCTION slowly() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2); RETURN OLD; END';
           CREATE TRIGGER slowly BEFORE DELETE ON postrider_entries FOR EACH ROW
             WHEN (OLD.name LIKE 'kept-lane %') EXECUTE FUNCTION slowly();
           CREATE TABLE fenced (scope text);
           CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN INSERT INTO fenced VALUES (NEW.scope); RETURN NEW; END';
           CREATE TRIGGER note BEFORE INSERT ON postrider_leases FOR EACH ROW
             WHEN (NEW.scope = '${a.ownership.ownLease().scope}') EXECUTE FUNCTION note()`)
    )

    const stopping = yield* Effect.fork(Scope.close(lifeOfA, Exit.void))
    yield* eventually(isKept)
    yield* eventually(() => b.owns("chat"))
    yield* Deferred.succeed(finish, undefined)
    yield* stopping
    yield* eventually(async () => !(await isKept()))
    expect(yield* Effect.promise(() => sql("SELECT scope FROM fenced"))).toEqual([])
  })
)

it.scopedLive("a node that wrongly believes in its leases still gets what it accepts answered", () =>
  Effect.gen(function* () {
    const { a, ofA } = yield* pair()
    const stale = a.ownership.lease(`qa/${ofA}`)
    yield* a.state.store.takeOver(stale.scope)
    yield* a.state.store.takeOver(a.ownership.ownLease().scope)
    expect(yield* a.say(ofA, "hello")).toMatchObject({ status: "recorded" })
    yield* eventually(() => texts(a.platform).length > 0)
    expect(a.ownership.lease(`qa/${ofA}`).epoch).toBe(stale.epoch + 2)
  })
)
