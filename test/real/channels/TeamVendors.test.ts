/** Holds the fakes to the vendors' own clients, and the Slack adapter to an emulator that we did not write. */
import { REST } from "@discordjs/rest"
import { WebSocketManager, WebSocketShardEvents } from "@discordjs/ws"
import { expect, it } from "@effect/vitest"
import { Client4 } from "@mattermost/client"
import { SocketModeClient } from "@slack/socket-mode"
import { WebClient } from "@slack/web-api"
import { Routes } from "discord-api-types/v10"
import { Effect } from "effect"
import { createEmulator } from "emulate"
import { slack } from "postrider/channels/slack"
import { onTestFinished } from "vitest"
import { gatewayFailureOrigin } from "../../../src/schema/Origin.js"
import { openAdapter } from "../../support/Adapter.js"
import { freePort } from "../../support/Daemon.js"
import { FakeDiscord } from "../../support/FakeDiscord.js"
import { FakeMattermost } from "../../support/FakeMattermost.js"
import { type FakeServer, until } from "../../support/FakeServer.js"
import { FakeSlack } from "../../support/FakeSlack.js"

const started = <Fake extends FakeServer>(fake: Fake) => {
  onTestFinished(() => fake.stop())
  return fake.start()
}

it.scopedLive("the Slack adapter posts, finds, edits, uploads and deletes on the emulator", () =>
  Effect.gen(function* () {
    const { url } = yield* Effect.acquireRelease(
      Effect.promise(async () => createEmulator({ service: "slack", port: await freePort() })),
      (emulator) => Effect.promise(() => emulator.close())
    )
    const botToken = "test_token_admin"
    const client = new WebClient(botToken, { slackApiUrl: `${url}/api/`, retryConfig: { retries: 0 } })
    const channel = (yield* Effect.promise(() => client.conversations.create({ name: "ops" }))).channel!.id!
    const ts = (yield* Effect.promise(() => client.chat.postMessage({ channel, text: "topic" }))).ts!
    const bot = yield* openAdapter(slack({ botToken, signingSecret: "unused", apiRoot: `${url}/api` }))
    const { reconcileUnknownSend, edit, delete: remove } = bot.adapter.send
    const origin = gatewayFailureOrigin("missing_api_key")

    for (const threadId of [undefined, ts]) {
      const newest = Effect.promise(async () => {
        const args = { channel, include_all_metadata: true }
        const page = await (threadId
          ? client.conversations.replies({ ...args, ts })
          : client.conversations.history(args))
        return page.messages?.filter((message) => message.ts !== ts)[0]
      })
      const draft = {
        target: { kind: "channel", id: channel, threadId } as const,
        body: { text: "**One** < two" },
        origin
      }
      const ctx = bot.context(draft)
      const lookUp = reconcileUnknownSend!(ctx, (yield* bot.render(draft))[0]!)
      expect(yield* lookUp).toEqual({ status: "not_sent" })
      const part = (yield* bot.send(draft))[0]!
      expect(yield* lookUp).toMatchObject({ status: "sent", part: { platformMessageId: part.platformMessageId } })
      const event = { ...(yield* newest), type: "message", channel }
      expect(yield* bot.normalize(event)).toMatchObject({ id: part.platformMessageId, sender: { isSelf: true } })
      expect(bot.adapter.receive!((_, codec) => codec?.decode(event as never))).toEqual(origin)

      yield* edit!(ctx, part, (yield* bot.render({ ...draft, body: { text: "*Three*" } }))[0]!)
      expect(yield* newest).toMatchObject({ text: "Three", blocks: [{ type: "markdown", text: "*Three*" }] })
      yield* remove!(ctx, part)
      expect(yield* newest).toBeUndefined()
    }

    const file = {
      target: { kind: "channel", id: channel },
      attachments: [{ kind: "file", name: "a.txt", blobId: "words" }]
    } as const
    const [shared] = yield* bot.send(file)
    const found = yield* reconcileUnknownSend!(bot.context(file), (yield* bot.render(file))[0]!)
    expect(found).toMatchObject({ status: "sent", part: { raw: shared?.raw } })
  })
)

it("Slack's own clients get an event from the fake, acknowledge it, and stream an answer", async () => {
  const fake = await started(new FakeSlack())
  const options = { slackApiUrl: `${fake.url}/api/`, retryConfig: { retries: 0 } }
  const socket = new SocketModeClient({ appToken: fake.appToken, clientOptions: options, autoReconnectEnabled: false })
  const arrived = new Promise<{ event: { ts: string }; ack: () => Promise<void> }>((resolve) =>
    socket.on("message", resolve)
  )
  await socket.start()
  fake.workspace.say({ channel: "D1", text: "hello" })
  const { event, ack } = await arrived
  await ack()
  await until(() => fake.unacknowledged.size === 0)
  await socket.disconnect()

  const stream = new WebClient(fake.botToken, options).chat
  const place = { channel: "D1", ts: (await stream.startStream({ channel: "D1", thread_ts: event.ts })).ts! }
  await stream.appendStream({ ...place, markdown_text: "Hi" })
  await stream.stopStream(place)
  await expect(stream.stopStream(place)).rejects.toMatchObject({ data: { error: "message_not_in_streaming_state" } })
  expect(fake.workspace.visible("D1", event.ts)).toMatchObject([{ text: "Hi", isStreaming: false }])
})

it("discord.js identifies with the fake, resumes after a cut, and posts a file under a nonce", async () => {
  const fake = await started(new FakeDiscord())
  const rest = new REST({ api: fake.settings.apiRoot, retries: 0, hashSweepInterval: 0, handlerSweepInterval: 0 })
  rest.setToken(fake.token)
  const gateway = new WebSocketManager({ token: fake.token, intents: 1 << 12, rest })
  const texts: Array<string> = []
  gateway.on(WebSocketShardEvents.Dispatch, ({ t, d }) => t === "MESSAGE_CREATE" && texts.push(d.content))
  await gateway.connect()
  fake.dropSockets()
  fake.say("11", "said during the cut")
  await until(() => texts.length)
  await gateway.destroy()
  expect(texts).toEqual(["said during the cut"])
  expect(fake.frames.filter(({ op }) => op !== 1).map(({ op }) => op)).toEqual([2, 6])

  const body = { nonce: "1", enforce_nonce: true, attachments: [{ id: "0", filename: "a.txt" }] }
  const post = () => rest.post(Routes.channelMessages("11"), { body, files: [{ name: "a.txt", data: "words" }] })
  expect(await post()).toEqual(await post())
  expect(fake.visible("11")).toMatchObject([{ attachments: [{ filename: "a.txt", size: 5 }] }])
})

it("Mattermost's own client posts, pages, patches, reacts and deletes on the fake", async () => {
  const fake = await started(new FakeMattermost())
  const client = new Client4()
  client.setUrl(fake.url)
  client.setToken(fake.token)
  const channel_id = fake.room.id
  const first = await client.createPost({ channel_id, message: "one", props: { key: "k" } })
  const second = await client.createPost({ channel_id, message: "two", root_id: first.id })
  await client.patchPost({ id: first.id, message: "edited" })
  expect(await client.getPostsBefore(channel_id, second.id)).toMatchObject({
    order: [first.id],
    posts: { [first.id]: { message: "edited", props: { key: "k" } } }
  })
  expect((await client.getPost(first.id)).edit_at).toBeGreaterThan(0)
  await client.addReaction(fake.bot.id, first.id, "+1")
  expect(fake.reactions.size).toBe(1)
  await client.removeReaction(fake.bot.id, first.id, "+1")
  expect(fake.reactions.size).toBe(0)
  await client.deletePost(second.id)
  expect((await client.getPosts(channel_id)).order).toEqual([first.id])
  expect((await client.getAllTeamsChannels()).map(({ id }) => id)).toContain(channel_id)
  await expect(client.createPost({ channel_id, message: "x", root_id: second.id })).rejects.toMatchObject({
    status_code: 400,
    server_error_id: "api.post.create_post.root_id.app_error"
  })
})
