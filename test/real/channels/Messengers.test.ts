import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { nsecEncode } from "nostr-tools/nip19"
import { expect, it, onTestFinished } from "vitest"
import { deployment } from "../../support/Command.js"
import { chatGuids, FakeImsg } from "../../support/FakeImsg.js"
import { FakeNostr, NostrUser } from "../../support/FakeNostr.js"
import { until } from "../../support/FakeServer.js"
import { FakeSignal } from "../../support/FakeSignal.js"
import { FakeTlon, bot as ourShip } from "../../support/FakeTlon.js"

it("answers on Signal, iMessage, Nostr and Tlon from a config as people type it, through a SIGKILL", async () => {
  const fakes = [new FakeSignal(), new FakeImsg(), new FakeNostr(), new FakeTlon()] as const
  await Promise.all(fakes.map((fake) => fake.start()))
  const [daemon, imsg, relay, ship] = fakes
  const [bot, ann] = [new NostrUser(), new NostrUser()]
  ann.listInboxes(relay, relay.wsUrl)
  for (const fake of fakes) onTestFinished(() => fake.stop())
  const { dir, serve } = deployment()
  writeFileSync(
    join(dir, "postrider.yaml"),
    `state: state.db
http: { port: 0 }
agent: { type: echo }
channels:
  signal: { type: signal, account: +15550100, apiRoot: "${daemon.url}", allowedUsers: [+15550101] }
  imessage:
    type: imessage
    address: bot@example.com
    command: bash
    args: ${JSON.stringify(imsg.settings.args)}
    allowedUsers: [+15550101]
  nostr: { type: nostr, privateKey: ${nsecEncode(bot.secret)}, relays: ["${relay.wsUrl}"], allowedUsers: [${ann.npub}] }
  tlon: { type: tlon, url: "${ship.url}", code: ${ship.code}, allowedUsers: [~zod] }
`
  )
  const gateway = serve()

  const ask = async (text: string) => {
    daemon.say(text)
    imsg.insert(imsg.rowOf(chatGuids.direct, text))
    ship.say("~zod", [text])
    await ann.write(relay, bot, text)
  }
  const screens = () => [
    daemon.sent.map(({ message = "" }) => message),
    imsg.rows.filter((row) => row.is_from_me).map(({ text }) => text),
    ann.read(relay).map(({ content }) => content),
    ship.posts.filter(({ essay }) => essay.author === ourShip).map(({ essay }) => JSON.stringify(essay.content))
  ]
  const answered = (word: string) => until(() => screens().every((screen) => screen.join().includes(word)), 60_000)

  await until(() => daemon.listeners.size && imsg.watchers.size && ship.channels.size)
  await until(() => relay.memory.find({ authors: [bot.pubkey] }).length)
  relay.dropsNextAnswer = true
  ship.failNext((request) => request.body.includes("first1"), { kind: "post-then-drop" })
  await ask("first1")
  await answered("first1")
  await gateway.kill()
  await until(() => daemon.listeners.size === 0 && imsg.watchers.size === 0)
  await ask("second2")
  serve()
  await answered("second2")

  const words = screens().map((screen) =>
    // Only Signal has neither a key nor a look-up, so a kill just after its send brings a marked repeat.
    screen
      .filter((text) => !text.includes("may be a repeat"))
      .join()
      .match(/first1|second2/g)
  )
  expect(words).toEqual(fakes.map(() => ["first1", "second2"]))
  expect(screens().slice(1).join()).not.toContain("may be a repeat")
}, 150_000)
