import { afterAll, expect, it, onTestFailed, onTestFinished } from "vitest"
import { deployment } from "../../support/Command.js"
import { withEncryption } from "../../support/MatrixClient.js"
import { matrixUser } from "../../support/MatrixUser.js"
import { startSynapse } from "../../support/Synapse.js"

const patiently = { timeout: 100_000, interval: 25 }
const { url, stop } = await startSynapse()
afterAll(stop)

// In an encrypted room, `reads` fails on whatever is in the clear, is from an unsigned device, or cannot be decrypted.
it.each([
  ["plain", 8],
  ["encrypted", 3]
])("ten SIGKILLs under load leave every answer in %s rooms readable exactly once", async (kind, length) => {
  const [bot, user] = await Promise.all([matrixUser(url, "bot"), matrixUser(url, "person")])
  const client = kind === "encrypted" ? await withEncryption(user) : undefined
  onTestFinished(() => client?.stop())
  const person = client ?? user
  const rooms = await Promise.all(
    Array.from({ length }, async () => ({ id: await person.createRoom(), asked: new Array<string>() }))
  )
  // Both sides need a new key for every other message, so that kills also land amid the exchange of keys.
  const rotating = { algorithm: "m.megolm.v1.aes-sha2", rotation_period_msgs: 2 }
  for (const { id } of client ? rooms : []) await person.call("PUT", `/rooms/${id}/state/m.room.encryption`, rotating)
  type Room = (typeof rooms)[number]
  const answers = async ({ id }: Room) => (await person.reads(id, bot.id)).map(({ content }) => content.body)
  const ask = ({ id, asked }: Room) => person.say(id, asked[asked.push(`question ${asked.length}`) - 1]!)

  const matrix = {
    type: "matrix",
    homeserver: url,
    accessToken: bot.token,
    allowedUsers: [person.id],
    dispatchMode: "followup"
  }
  const { serve } = deployment({ agent: { type: "echo", delayMs: 20 }, channels: { matrix } })
  let gateway = serve()
  onTestFailed(() => console.error(gateway.output.stderr))

  for (const { id } of rooms) await person.call("POST", `/rooms/${id}/invite`, { user_id: bot.id })
  await gateway.url()
  for (const { id } of rooms)
    await expect
      .poll(() => person.call("GET", `/rooms/${id}/joined_members`), patiently)
      .toHaveProperty(["joined", bot.id])

  let killsAmidWork = 0
  for (let round = 0; round < 10; round++) {
    const watched = rooms[round % rooms.length]!
    const earlier = watched.asked.length
    const asking = Promise.all(rooms.map(async (room) => [await ask(room), await ask(room), await ask(room)]))
    // It dies as soon as one room shows a first new answer, while the rest are being asked, run and sent.
    await expect.poll(async () => (await answers(watched)).length, patiently).toBeGreaterThan(earlier)
    expect((await gateway.kill()).code).toBeNull()
    await asking
    if ((await Promise.all(rooms.map(answers))).flat().length < rooms.flatMap(({ asked }) => asked).length)
      killsAmidWork++
    gateway = serve()
  }

  // Answers keep their order, so once the last is on screen, all before it have been settled.
  for (const room of rooms) await ask(room)
  for (const room of rooms) {
    await expect.poll(() => answers(room), patiently).toContain(room.asked.at(-1))
    expect(await answers(room)).toEqual(room.asked)
  }
  expect(killsAmidWork).toBeGreaterThan(0)
  if (client) {
    const sent = (await user.history(rooms[0]!.id)).filter(({ sender }) => sender === bot.id)
    expect(new Set(sent.map(({ content }) => content.session_id)).size).toBeGreaterThan(10)
  }
})
