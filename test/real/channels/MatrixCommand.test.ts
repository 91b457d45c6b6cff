/** What people do in encrypted rooms, through the built command, with matrix-js-sdk as their client. */
import { resolve } from "node:path"
import { afterAll, expect, it, onTestFailed, onTestFinished, vi } from "vitest"
import { deployment } from "../../support/Command.js"
import { withEncryption } from "../../support/MatrixClient.js"
import { edit, matrixUser, reaction } from "../../support/MatrixUser.js"
import { served } from "../../support/Served.js"
import { startSynapse } from "../../support/Synapse.js"

const { url, stop } = await startSynapse()
afterAll(stop)

const eventually = <A>(check: () => Promise<A>) => vi.waitFor(check, { timeout: 60_000, interval: 100 })

const client = async (name: string) => {
  const person = await withEncryption(await matrixUser(url, name))
  onTestFinished(person.stop)
  return person
}

const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind, name: kind }))
const approval = JSON.stringify([{ ask: { toolCall: { toolCallId: "t", title: "Deploy" }, options } }])

it("edits, deletions, buttons, replies, threads, voice, an upgrade, a removal and pairing", async () => {
  const [bot, person] = await Promise.all([matrixUser(url, "bot"), client("person")])
  const [direct, group] = [await person.createRoom(bot), await person.createRoom(bot)]
  // Unless a message is a script, the agent answers with a report that holds its prompt.
  const script = JSON.stringify({ script: [{ report: true }] })
  const site = deployment({
    agent: {
      type: "acp",
      command: process.execPath,
      args: [resolve("test/support/scripted-agent.mjs"), script],
      keepFor: "0s"
    },
    channels: {
      m: {
        type: "matrix",
        homeserver: url,
        accessToken: bot.token,
        operators: [person.id],
        groups: { [group]: {} },
        dispatchMode: "followup",
        streaming: "off"
      }
    }
  })
  const gateway = await served(site)
  onTestFailed(() => console.error(gateway.output.stderr))
  await eventually(async () => expect((await gateway.call("/healthz")).body.channels[0].status).toBe("receiving"))

  const sees = (room: string, words: string, reader = person) =>
    eventually(async () => {
      const messages = await reader.reads(room, bot.id)
      const found = messages.findLast(({ content }) => content.body.includes(words))
      if (!found)
        throw new Error(`No "${words}" in ${JSON.stringify(messages.map(({ content }) => content.body.slice(-300)))}`)
      return { ...found, text: found.content.body }
    })
  const reactionsOn = async (room: string, id: string) =>
    (await person.reactions(room, id, bot.id)).map(({ key }) => key)
  const toBot = (body: string, more = {}) => ({
    msgtype: "m.text",
    body,
    "m.mentions": { user_ids: [bot.id] },
    ...more
  })

  // While a question holds the session, one waiting message is edited and another deleted. A tap then approves.
  await person.say(direct, approval)
  const question = await sees(direct, "Deploy")
  const [monday, mistake] = [await person.say(direct, "On Monday"), await person.say(direct, "A mistake")]
  await eventually(async () => expect(await reactionsOn(direct, monday)).toEqual(["👀"]))
  await person.send(direct, edit(monday, { body: "On Tuesday" }))
  await person.redact(direct, mistake)
  await eventually(async () => expect(await reactionsOn(direct, question.id)).toContain("1️⃣"))
  await person.send(direct, reaction(question.id, "1️⃣"), "m.reaction")
  await sees(direct, "allow_once")
  expect((await sees(direct, "On Tuesday")).text).not.toContain("On Monday")
  for (const id of [question.id, monday])
    await eventually(async () => expect(await reactionsOn(direct, id)).toEqual([]))

  await person.send(direct, edit(monday, { body: "On Friday" }))
  expect((await sees(direct, "On Friday")).text).toContain("correcting an earlier message")
  expect(JSON.stringify(await person.reads(direct, bot.id))).not.toContain("A mistake")

  const voice = {
    msgtype: "m.audio",
    body: "note.ogg",
    info: { mimetype: "audio/ogg" },
    "org.matrix.msc3245.voice": {}
  }
  const spoken = await person.send(direct, { ...voice, ...(await person.upload(Buffer.from("OggS"))) })
  await eventually(async () => {
    const { items } = (await gateway.call("/api/inbox?channel=m")).body
    const records = await Promise.all(items.map(({ id }) => gateway.call(`/api/inbox/${encodeURIComponent(id)}`)))
    expect(JSON.stringify(records.filter(({ body }) => JSON.stringify(body).includes(spoken)))).toContain(
      '"kind":"voice"'
    )
  })

  // Neither of these first messages mentions the bot, so it has to fetch them.
  const file = { msgtype: "m.file", body: "plant.txt", ...(await person.upload(Buffer.from("Ficus lyrata"))) }
  const inReply = { "m.in_reply_to": { event_id: await person.send(group, file) } }
  await person.send(group, toBot("Which plant?", { "m.relates_to": inReply }))
  expect((await sees(group, "Which plant?")).text).toContain("Ficus lyrata")
  const inThread = { rel_type: "m.thread", event_id: await person.say(group, "The build is red") }
  await person.send(group, toBot("Why?", { "m.relates_to": inThread }))
  expect(await sees(group, "The build is red")).toMatchObject({ related: inThread })

  // The new room is not listed, and has the access of the old.
  const { replacement_room: upgraded } = await person.call("POST", `/rooms/${group}/upgrade`, { new_version: "12" })
  await person.call("POST", `/rooms/${upgraded}/invite`, { user_id: bot.id })
  await eventually(async () => expect((await bot.call("GET", "/joined_rooms")).joined_rooms).toContain(upgraded))
  await person.send(upgraded, toBot(approval))
  const open = await sees(upgraded, "Deploy")
  await eventually(async () => expect(await reactionsOn(upgraded, open.id)).toHaveLength(2))
  await person.send(upgraded, reaction(open.id, "👎"), "m.reaction")
  await sees(upgraded, "reject_once")

  const openQuestions = async () => JSON.parse((await site.run(["questions", "list", "--json"])).stdout)
  await person.send(upgraded, toBot(approval.replace("Deploy", "Destroy")))
  await sees(upgraded, "Destroy")
  expect(JSON.stringify(await openQuestions())).toContain("Destroy")
  await person.call("POST", `/rooms/${upgraded}/kick`, { user_id: bot.id })
  await eventually(async () => expect(JSON.stringify(await openQuestions())).not.toContain("Destroy"))

  const stranger = await client("stranger")
  const encrypted = { type: "m.room.encryption", content: { algorithm: "m.megolm.v1.aes-sha2" } }
  const chat = { invite: [bot.id], is_direct: true, initial_state: [encrypted] }
  const { room_id: theirs } = await stranger.call("POST", "/createRoom", chat)
  const [, code] = /pairing code is (\w+)/.exec((await sees(theirs, "pairing code", stranger)).text)!
  await sees(direct, `pairing approve ${code}`)
  expect(await site.run(["pairing", "approve", code!])).toMatchObject({ code: 0 })
  await stranger.say(theirs, "Thanks")
  await sees(theirs, "Thanks", stranger)
})
