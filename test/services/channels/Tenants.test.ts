import { expect } from "@effect/vitest"
import { Effect, Stream } from "effect"
import { Agent, Channels, Lifecycle, Secrets, Send } from "postrider"
import { QaPlatform } from "postrider/testing"
import { message, scene } from "../send/Scene.js"

const texts = (platform) => platform.visible().map(({ text }) => text.replaceAll("\\", ""))
const names = Effect.map(Channels.list, (channels) => channels.map(({ name }) => name))
const saying = (text) => Agent.fromEffect(() => Effect.succeed(text))

scene(
  "a tenant's token is redacted in its own chats only, and the host's secrets in all",
  {
    provide: [saying("support hosts-api-key hosts-bot-token-1"), Secrets.layer(["hosts-api-key"])],
    settings: { token: "hosts-bot-token-1" }
  },
  function* (qa) {
    const [acme, globex] = [new QaPlatform(), new QaPlatform()]
    yield* Channels.add("acme", acme.channel({ token: "support" }))
    yield* Channels.add("globex", globex.channel({ token: "globex-token-1" }))
    for (const platform of [acme, globex, qa.platform]) platform.inject("hello")
    yield* qa.settle
    expect(texts(acme)).toEqual(["[redacted] [redacted] [redacted]"])
    expect(texts(globex)).toEqual(["support [redacted] [redacted]"])
    expect(texts(qa.platform)).toEqual(["support [redacted] [redacted]"])
  }
)

scene("a token that was replaced stays hidden", { provide: [saying("first-token-1 second-token-2")] }, function* (qa) {
  const acme = new QaPlatform()
  yield* Channels.add("acme", acme.channel({ token: "first-token-1" }))
  yield* Channels.add("acme", acme.channel({ token: "second-token-2" }))
  acme.inject("hello")
  yield* qa.settle
  expect(texts(acme)).toEqual(["[redacted] [redacted]"])
})

scene("a source is followed through a wrong row and a failure, and leaves other channels alone", function* (qa) {
  const events = []
  yield* (yield* Lifecycle).listen({ onChannel: ({ channelName, type }) => void events.push(`${channelName} ${type}`) })
  const [acme, globex] = [new QaPlatform(), new QaPlatform()]
  let table = { acme: [acme, {}], globex: [globex, { senderPolicy: "everyone" }] }
  const read = Effect.try(() =>
    Object.fromEntries(Object.entries(table).map(([name, [platform, settings]]) => [name, platform.channel(settings)]))
  )
  yield* Channels.follow(Stream.mapEffect(Stream.tick("1 second"), () => read))
  expect(yield* names).toEqual(["qa", "acme"])
  yield* qa.advance("5 seconds")
  expect(events.splice(0)).toEqual(["acme added", "globex rejected"])

  table = undefined
  yield* qa.advance("5 seconds")
  yield* Send.enqueue(message("still here", { channel: "acme" }))
  yield* qa.advance(0)
  expect(texts(acme)).toEqual(["still here"])

  table = { globex: [globex, {}] }
  yield* qa.advance("15 seconds")
  expect(events).toEqual(["acme removed", "globex added"])
  expect(yield* names).toEqual(["qa", "globex"])
})
