import { afterAll, expect, it, onTestFailed } from "vitest"
import { deployment } from "../../support/Command.js"
import { matrixUser } from "../../support/MatrixUser.js"
import { startSynapse } from "../../support/Synapse.js"

const patiently = { timeout: 100_000, interval: 10 }
const { url, stop } = await startSynapse()
afterAll(stop)

it("ten SIGKILLs under load leave every Matrix answer visible exactly once", async () => {
  const [bot, person] = await Promise.all([matrixUser(url, "bot"), matrixUser(url, "person")])
  const rooms = await Promise.all(
    Array.from({ length: 8 }, async () => ({ id: await person.createRoom(), asked: new Array<string>() }))
  )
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
})
