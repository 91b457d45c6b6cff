/** A host that provides one of everything. Each layer leaves a mark that `check` looks for. */
import { expect } from "@effect/vitest"
import { Context, Effect, Layer } from "effect"
import {
  Access,
  Agent,
  ChannelIdentity,
  Channels,
  Commands,
  Http,
  Lifecycle,
  Limits,
  Live,
  MemoryState,
  Receive,
  Routes,
  Secrets,
  Send,
  Sessions,
  State,
  Store
} from "postrider"
import { QaPlatform } from "postrider/testing"
import { until } from "../../support/FakeServer.js"

/** A service that is the default, but for the members that `change` returns. */
export const wrap = (tag, change) =>
  Layer.function(tag, tag, (inner) => ({ ...inner, ...change(inner) })).pipe(Layer.provide(tag.layer))

export const passThrough = (tag) => wrap(tag, () => ({}))

export const marked = (message, mark) =>
  message.body ? { ...message, body: { ...message.body, text: `${message.body.text} ${mark}` } } : message

/** The state that is provided to it, with a store that reports each commit. */
export const wrappedStore = (onCommit) =>
  Layer.provide(
    State.layer,
    Layer.function(State, Store, ({ store }) => ({
      ...store,
      commit: (commit) => Effect.tap(store.commit(commit), onCommit)
    }))
  )

const sorted = (words) => words.toSorted((a, b) => a.localeCompare(b))

class Name extends Context.Tag("Name")() {}

const wrappers = {
  Send: () => wrap(Send, (send) => ({ enqueue: (message, options) => send.enqueue(marked(message, "Send"), options) })),
  Receive: () => wrap(Receive, (receive) => ({ accept: (message) => receive.accept(marked(message, "Receive")) })),
  Live: () =>
    wrap(Live, (live) => ({
      open: (...args) =>
        Effect.map(live.open(...args), (message) => ({ ...message, append: (text) => message.append(`${text} Live`) }))
    }))
}

export const makeHost = (choices) => {
  const platform = new QaPlatform()
  const seen = new Set()
  const see = (what) => Effect.sync(() => void seen.add(what))
  const named = (layer, name) => Layer.provide(layer, Layer.succeed(Name, name))

  const qa = platform.channel({ senderPolicy: "allowlist", allowedUsers: ["ann", "mallory"], typing: false })
  let lentHttp
  const lending = {
    configure: (name) =>
      Effect.map(qa.configure(name), (channel) => ({
        ...channel,
        open: (host) => Effect.tap(channel.open(host), () => void (lentHttp = host.http))
      }))
  }

  const answer = Agent.fromEffect(({ parts, sessionKey, identity }) =>
    Effect.succeed(
      `${parts.instructions} ${parts.messages[0].text} ${sessionKey} ${identity.id} sk-made-up-1 sk-made-up-2`
    )
  )
  const beneathAgent = { withSend: Send.layer, withLive: Live.layer }[choices.agent]
  const refuse = (notice) => Effect.succeed({ kind: "refuse", reason: notice, notice })
  const banList = (otherwise) => ({
    admit: (request) => (request.message.sender.id === "mallory" ? refuse("banned") : otherwise(request))
  })
  const isWrapped = choices.access === "wrapped"

  const foundation = Layer.merge(
    wrappedStore(() => seen.add("outer store")).pipe(
      Layer.provide(wrappedStore(() => seen.add("inner store"))),
      Layer.provide(MemoryState.layer)
    ),
    Channels.layer({ qa: lending })
  )
  const free = [
    ...(beneathAgent ? [] : [answer]),
    isWrapped
      ? wrap(Access, ({ admit }) => banList(admit))
      : Layer.succeed(
          Access,
          banList(() => Effect.succeed({ kind: "admit" }))
        ),
    Layer.succeed(Sessions, { keyOf: ({ sender }) => Effect.succeed(`own-session-${sender.id}`) }),
    Layer.succeed(Routes, { routeOf: () => Effect.succeed({ instructions: "own-route" }) }),
    wrap(ChannelIdentity, ({ of }) => ({ of: (name) => ({ ...of(name), identity: { id: "own-identity" } }) })),
    Layer.succeed(Http, { request: () => see("Http") })
  ]
  const settings = [
    Limits.layer({ messageLength: 100 }),
    Limits.layer({ attachments: 1 }),
    ...["1", "2"].flatMap((n) => [
      Secrets.layer([`sk-made-up-${n}`]),
      named(Commands.layer([{ name: `c${n}`, description: "", run: () => Name }]), `command${n}`),
      named(Lifecycle.listener({ onTaskLifecycle: () => Effect.flatMap(Name, see) }), `listener${n}`)
    ])
  ]
  const filters = ["1", "2"].flatMap((n) => [
    named(
      Send.filter((message) => Effect.map(Name, (name) => marked(message, name))),
      `out${n}`
    ),
    named(
      Receive.filter((message) => Effect.map(Name, (name) => marked(message, name))),
      `in${n}`
    )
  ])
  const onEngine = [
    ...(beneathAgent ? [Layer.provide(answer, beneathAgent)] : []),
    ...choices.wrappers.map((name) => wrappers[name]())
  ]

  const check = Effect.gen(function* () {
    const say = (chat, id, text, more) => platform.inject({ text, sender: { id }, target: direct(chat), ...more })
    const direct = (id) => ({ kind: "direct", id })
    say("stranger", "eve", "hi")
    say("banned", "mallory", "hi")
    say("long", "ann", "x".repeat(101))
    say("files", "ann", "hi", { attachments: [{ kind: "file" }, { kind: "file" }] })
    say("c1", "ann", "/c1")
    say("c2", "ann", "/c2")
    say("status", "ann", "/status")
    say("turn", "ann", "hi")
    yield* Send.enqueue({ channel: "qa", target: direct("host"), body: { text: "sk-made-up-2" } })
    yield* lentHttp.request({ method: "GET", url: "" })
    yield* Effect.promise(() => until(() => platform.visible().length >= (isWrapped ? 8 : 9) && seen.size >= 5, 5000))

    const wordsIn = (chat) => platform.visible(chat).flatMap(({ text }) => text.replaceAll("\\", "").split(" "))
    const ifWrapped = (...names) => names.filter((name) => choices.wrappers.includes(name))
    const expectIn = (chat, ...words) =>
      expect(sorted(wordsIn(chat))).toEqual(sorted([...words, "out1", "out2", ...ifWrapped("Send")]))
    const answerTo = (id) => [
      ...`own-route hi in1 in2 own-session-${id} own-identity [redacted] [redacted]`.split(" "),
      ...ifWrapped("Receive", "Live")
    ]
    expectIn("turn", ...answerTo("ann"))
    if (isWrapped) expect(wordsIn("stranger")).toEqual([])
    else expectIn("stranger", ...answerTo("eve"))
    expectIn("banned", "banned")
    expectIn("long", ..."That message is too long. I can read 100 characters.".split(" "))
    expectIn("files", ..."That is too many files. I can take 1 at a time.".split(" "))
    expect(wordsIn("status").join(" ")).toContain("Identity: own-identity")
    expectIn("c1", "command1")
    expectIn("c2", "command2")
    expectIn("host", "[redacted]")
    expect(seen).toEqual(new Set(["Http", "inner store", "listener1", "listener2", "outer store"]))
  })

  return { foundation, free, settings, filters, onEngine, check }
}
