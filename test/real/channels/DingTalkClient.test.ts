/** DingTalk's own stream client, on the fake that our adapter is tested against. */
import { DWClient, type RobotMessage, TOPIC_ROBOT } from "dingtalk-stream"
import { expect, it, onTestFinished } from "vitest"
import { FakeDingTalk } from "../../support/FakeDingTalk.js"
import { until } from "../../support/FakeServer.js"

it("DingTalk's client reads the fake's frames, and the fake takes its answers", async () => {
  const fake = await new FakeDingTalk().start()
  const heard: Array<RobotMessage> = []
  const client = new DWClient({ clientId: fake.clientId, clientSecret: fake.clientSecret })
  client.registerCallbackListener(TOPIC_ROBOT, ({ headers, data }) => {
    heard.push(JSON.parse(data))
    client.socketCallBackResponse(headers.messageId, {})
  })
  onTestFinished(() => {
    client.disconnect()
    return fake.stop()
  })

  // The client's gateway address is fixed, so its one HTTP call is made here.
  client.getEndpoint = async () => {
    const request = {
      method: "POST",
      headers: { accept: "application/json" },
      body: JSON.stringify(client.getConfig())
    }
    const response = await fetch(`${fake.url}/v1.0/gateway/connections/open`, request)
    const { endpoint, ticket } = (await response.json()) as Record<string, string>
    return Object.assign(client, { dw_url: `${endpoint}?ticket=${ticket}` })
  }
  await client.connect()
  fake.push("SYSTEM", "ping", { opaque: "1" })
  fake.say(fake.userId, "你好")
  await until(() => fake.unacknowledged.size === 0)
  expect(heard).toMatchObject([{ senderStaffId: fake.userId, text: { content: "你好" } }])
  expect(fake.answers.map(({ data }) => data)).toEqual(['{"opaque":"1"}', '{"response":{}}'])
})
