/** Feishu's own SDK, driving the fake that our adapter is tested against. */
import * as lark from "@larksuiteoapi/node-sdk"
import { afterEach, beforeEach, expect, it, onTestFinished } from "vitest"
import { FakeFeishu } from "../../support/FakeFeishu.js"
import { until } from "../../support/FakeServer.js"

let fake: FakeFeishu
beforeEach(async () => {
  fake = await new FakeFeishu().start()
})
afterEach(() => fake.stop())

const loggerLevel = lark.LoggerLevel.error
const app = () => ({ appId: fake.appId, appSecret: fake.appSecret, domain: fake.url, loggerLevel })
const recording = (heard: Array<string>, encryptKey?: string) =>
  new lark.EventDispatcher({ encryptKey, loggerLevel }).register({
    "im.message.receive_v1": ({ message }) => void heard.push(message.content)
  })

it("the SDK's socket reads the fake's frames, and the fake takes its ping and acknowledgement", async () => {
  const heard: Array<string> = []
  const socket = new lark.WSClient({ ...app(), autoReconnect: false })
  onTestFinished(() => socket.close({ force: true }))
  await socket.start({ eventDispatcher: recording(heard) })
  await until(() => fake.pings > 0)
  fake.pieceBytes = 100
  await fake.say("oc_direct", "你好")
  await until(() => fake.unacknowledged.size === 0)
  expect(heard).toEqual(['{"text":"你好"}'])
})

it("the SDK verifies and decrypts the fake's webhook", async () => {
  const heard: Array<string> = []
  fake.callWebhook = ({ headers, body }) =>
    recording(heard, fake.encryptKey).invoke(Object.assign(Object.create({ headers }), JSON.parse(body)))
  await fake.say("oc_direct", "hello")
  expect(heard).toEqual(['{"text":"hello"}'])
})

it("the SDK's client streams a card, edits, lists and recalls on the fake", async () => {
  const { im, cardkit } = new lark.Client(app())
  const card = (content: string, streaming_mode = false) =>
    JSON.stringify({
      schema: "2.0",
      config: { update_multi: true, streaming_mode },
      body: { elements: [{ tag: "markdown", element_id: "e", content }] }
    })
  const { card_id } = (await cardkit.v1.card.create({ data: { type: "card_json", data: card("a", true) } })).data!
  const content = JSON.stringify({ type: "card", data: { card_id } })
  const data = { receive_id: "oc_direct", msg_type: "interactive", content, uuid: "u" }
  const message_id = (await im.v1.message.create({ params: { receive_id_type: "chat_id" }, data })).data!.message_id!
  await cardkit.v1.cardElement.content({ path: { card_id, element_id: "e" }, data: { content: "ab", sequence: 2 } })
  expect(fake.visible("oc_direct")).toMatchObject([{ text: "ab", streaming: true }])
  await cardkit.v1.card.settings({
    path: { card_id },
    data: { settings: '{"config":{"streaming_mode":false}}', sequence: 3 }
  })
  await cardkit.v1.card.update({
    path: { card_id },
    data: { card: { type: "card_json", data: card("abc") }, sequence: 4 }
  })

  const reply = await im.v1.message.reply({
    path: { message_id },
    data: { msg_type: "interactive", content: card("x") }
  })
  await im.v1.message.patch({ path: { message_id: reply.data!.message_id! }, data: { content: card("y") } })
  expect(fake.visible("oc_direct")).toMatchObject([
    { text: "abc", streaming: false },
    { text: "y", replyToId: message_id }
  ])
  const listed = await im.v1.message.list({ params: { container_id_type: "chat", container_id: "oc_direct" } })
  expect(listed.data?.items).toHaveLength(2)
  await im.v1.message.delete({ path: { message_id } })
  expect(fake.visible("oc_direct")).toHaveLength(1)
})
