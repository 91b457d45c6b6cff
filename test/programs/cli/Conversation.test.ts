/** What people do in a chat, through the built command and the Telegram fake. */
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { scriptedAgent } from "../../support/AgentTurns.js"
import { until } from "../../support/FakeServer.js"
import { operator } from "../../support/Operator.js"

const group = -100123
const supergroup = -1000999

it("edits, bursts, replies and a group's upgrade work on Telegram", async () => {
  const settings = { allowedUsers: [1, 2, 7], groups: { [group]: null } }
  // Every turn runs until this file exists, and then answers with its prompt.
  const agent = { type: "acp", cwd: ".", ...scriptedAgent({ script: [{ untilFile: "answer" }, { echo: true }] }) }
  const { dir, telegram, running } = await operator({ agent }, settings)
  await running()
  const delivered = () => until(() => telegram.pending.length === 0)
  const answers = (chatId, count) => until(() => telegram.texts(chatId).length >= count && telegram.texts(chatId))

  const first = telegram.say({ chatId: 1, text: "first" }).messageId
  await delivered()
  const waiting = telegram.say({ chatId: 1, text: "on Monday" }).messageId
  const reaction = () => telegram.chats.open(1).messages.get(waiting).reaction
  await until(() => reaction() === "👀")
  telegram.edit(1, waiting, "on Friday")

  const { date } = telegram.say({ chatId: 2, text: "Is that so?" }).update.message
  await delivered()
  const forward_origin = { type: "hidden_user", date: 1, sender_user_name: "Bob" }
  telegram.say({ chatId: 2, text: "/new is a command", extra: { date, forward_origin } })
  await delivered()

  const photo = telegram.say({ chatId: group, userId: 99, text: "my garden", photo: Buffer.from("pixels") })
  telegram.say({ chatId: group, text: "@postrider_bot which plant?", replyToId: photo.messageId })
  await until(() => telegram.requestsTo("getFile").length === 1)
  telegram.upgrade(group, supergroup)
  await delivered()
  writeFileSync(join(dir, "answer"), "")

  expect(await answers(1, 2)).toEqual(["first", "on Friday"])
  await until(() => reaction() === undefined)
  telegram.edit(1, first, "second")
  expect((await answers(1, 3))[2]).toBe("(correcting an earlier message, which now reads) second")

  // The forward interrupts the turn, whose second run begins with a note to the agent.
  expect(await answers(2, 1)).toEqual([
    expect.stringMatching(/^(\[Your last run .*\]\s+)?Is that so\?\s+Forwarded from Bob:\s+\/new is a command$/)
  ])

  expect((await answers(supergroup, 1))[0]).toContain(
    '(quoting User 99: "my garden", with a file that is attached) which plant?'
  )
  telegram.say({ chatId: supergroup, text: "@postrider_bot thanks" })
  await until(() => telegram.texts(supergroup).some((text) => text.endsWith("thanks")))
  expect(telegram.commands.map(({ command }) => command)).toContain("cancel")
})

it("Telegram's Stop button cancels the turn whose draft it is under", async () => {
  const agent = { type: "echo", delayMs: 60_000, gradual: true }
  const { telegram, running, json } = await operator({ agent }, { streaming: "native" })
  await running()
  telegram.say({ chatId: 42, text: "word ".repeat(200) })
  await until(() => telegram.chats.open(42).draft?.text.startsWith("word"))
  telegram.stopDraft(42)
  await until(() => telegram.texts(42).includes("Cancelled."))
  expect([telegram.texts(42), (await json("inbox", "list", "--status", "cancelled")).length]).toEqual([
    ["Cancelled."],
    1
  ])
})
