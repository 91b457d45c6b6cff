import { spawn } from "node:child_process"
import { createInterface } from "node:readline"
import { expect, it, onTestFinished } from "vitest"
import { dropped, FakeTwitch } from "../../support/FakeTwitch.js"

it("Twurple refreshes a token, subscribes, hears and replies on the fake Twitch", async () => {
  const fake = await new FakeTwitch().start()
  const client = spawn(process.execPath, ["test/support/twurple-client.mjs", JSON.stringify(fake.settingsAlone)], {
    env: { TWURPLE_MOCK_API_PORT: String(fake.port) },
    stdio: ["ignore", "pipe", "inherit"]
  })
  onTestFinished(() => {
    client.kill()
    return fake.stop()
  })
  const lines = createInterface({ input: client.stdout })[Symbol.asyncIterator]()
  expect((await lines.next()).value).toBe("subscribed")

  fake.failNext("/chat/messages", dropped("msg_duplicate"))
  const question = fake.say("@helper ping")
  const seen = JSON.parse((await lines.next()).value)
  expect(seen).toEqual({
    text: "@helper ping",
    chatter: "300",
    mention: "100",
    dropped: "msg_duplicate",
    id: fake.lines[1]?.id
  })
  expect(fake.lines[1]).toMatchObject({ text: "@viewer pong", replyToId: question.id })
})
