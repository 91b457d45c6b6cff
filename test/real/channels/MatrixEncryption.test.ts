/** What the conformance suite does not try in encrypted rooms: late keys, devices, identities and members who leave. */
import { Effect } from "effect"
import { matrix } from "postrider/channels/matrix"
import type { ConformanceFixture } from "postrider/testing"
import { afterAll, expect, it } from "vitest"
import { withTrial } from "../../../src/programs/testing/conformance/Conformance.js"
import { Stage } from "../../../src/programs/testing/conformance/Stage.js"
import type { Trial } from "../../../src/programs/testing/conformance/Trial.js"
import { withEncryption } from "../../support/MatrixClient.js"
import { matrixUser } from "../../support/MatrixUser.js"
import { startSynapse } from "../../support/Synapse.js"
import { matrixFixture, matrixUsers } from "./MatrixFixture.js"

const { url, stop } = await startSynapse()
afterAll(stop)

const newCast = async () => {
  const users = await matrixUsers(url)
  const person = await withEncryption(users.person)
  /** Read at each start of the gateway. */
  const own: Partial<Parameters<typeof matrix>[0]> = { accessToken: users.bot.token }
  return { ...users, person, own }
}
type Cast = Awaited<ReturnType<typeof newCast>>

const scenario = (name: string, run: (trial: Trial, cast: Cast) => Promise<void>, before?: (cast: Cast) => unknown) =>
  it.concurrent(name, async () => {
    const cast = await newCast()
    const fixture: ConformanceFixture = async (gateway) => ({
      ...(await matrixFixture(url, cast)(gateway)),
      channel: (common) => matrix({ homeserver: url, accessToken: "", ...common, ...cast.own }),
      close: async () => cast.person.stop()
    })
    await before?.(cast)
    await withTrial(fixture, {}, { name }, (trial) => run(trial, cast))
  })

const bodies = async (trial: Trial) => (await trial.platform.visible(trial.chat)).map(({ text }) => text)
const findings = async (trial: Trial) => JSON.stringify(await Effect.runPromise(trial.adapter.checkSetup!))
const refusedFor = (why: string) => ({ _tag: "permission", message: expect.stringContaining(why) })
const sendUnprompted = ({ stage, chat }: Trial) =>
  stage.finish("a send", stage.core.send({ channel: "conformance", target: chat, body: { text: "A secret" } }))

scenario("answers a message whose key comes late, though it restarted meanwhile", async (trial, { person }) => {
  const late = trial.question("Late")
  const { sendKey } = await person.sayWithoutKey(trial.chat.id, late.word)
  await trial.ask("Prompt")
  await trial.restart()
  await sendKey()
  await trial.answered(late)
  await trial.restart()
  await trial.ask("Last")
  expect(await bodies(trial)).toEqual(["Prompt", "Late", "Last"])
})

scenario(
  "tells the sender once if a key stays away or a message is damaged, and still answers when the key comes",
  async (trial, { person }) => {
    const late = trial.question("Late")
    const { id, sendKey } = await person.sayWithoutKey(trial.chat.id, late.word)
    await trial.stage.until("the notice", async () => (await bodies(trial)).length > 0)
    await trial.restart()
    await sendKey()
    await trial.answered(late)
    const { content } = await person.call("GET", `/rooms/${trial.chat.id}/event/${id}`)
    await person.call("PUT", `/rooms/${trial.chat.id}/send/m.room.encrypted/1`, { ...content, ciphertext: "AAAA" })
    await trial.stage.until("the second notice", async () => (await bodies(trial)).length > 2)
    expect(await bodies(trial)).toEqual([
      expect.stringContaining("its key has not reached me"),
      "Late",
      expect.stringContaining("could not be decrypted")
    ])
  },
  ({ own }) => Object.assign(own, { keyWait: "1s" })
)

scenario("does not run a message that was deleted while it waited for its key", async (trial, { person }) => {
  const late = trial.question("Late")
  const { id, sendKey } = await person.sayWithoutKey(trial.chat.id, late.word)
  await trial.ask()
  await person.redact(trial.chat.id, id)
  await trial.ask()
  await sendKey()
  await trial.ask()
  expect(late.prompts).toEqual([])
})

scenario("encrypts from the moment at which a room turns that on", async (trial, { person, bot }) => {
  const { room_id: id } = await person.call("POST", "/createRoom", { invite: [bot.id] })
  await trial.stage.until(
    "the join",
    async () => bot.id in (await person.call("GET", `/rooms/${id}/joined_members`)).joined
  )
  const target = { kind: "direct", id } as const
  await trial.send("Open", { target })
  await person.call("PUT", `/rooms/${id}/state/m.room.encryption`, { algorithm: "m.megolm.v1.aes-sha2" })
  const { primaryPlatformMessageId } = await trial.send("Closed", { target })
  const events = JSON.stringify(await person.history(id))
  expect([events.includes("Open"), events.includes("Closed")]).toEqual([true, false])
  expect(await person.content(id, primaryPlatformMessageId!)).toMatchObject({ body: "Closed" })
})

scenario("gives a member who has left no key to what follows", async (trial, { person }) => {
  const target = trial.platform.chats.room!
  const guest = await withEncryption(await matrixUser(url, "guest"))
  try {
    await person.call("POST", `/rooms/${target.id}/invite`, { user_id: guest.id })
    await guest.call("POST", `/rooms/${target.id}/join`, {})
    const before = (await trial.send("Before", { target })).primaryPlatformMessageId!
    expect(await guest.content(target.id, before)).toMatchObject({ body: "Before" })
    await person.call("POST", `/rooms/${target.id}/kick`, { user_id: guest.id })
    const after = (await trial.send("After", { target })).primaryPlatformMessageId!
    const [first, second] = await Promise.all(
      [before, after].map((id) => person.call("GET", `/rooms/${target.id}/event/${id}`))
    )
    expect(second!.content.session_id).not.toBe(first!.content.session_id)
    expect(await guest.decrypt(second)).toMatch(/UNKNOWN_INBOUND_SESSION_ID|HISTORICAL/)
  } finally {
    guest.stop()
  }
})

scenario(
  "fits the fullest edit into one event, and keeps a file's key out of its records",
  async (trial, { person }) => {
    const quotes = '"'.repeat(10_900)
    await trial.edit(await trial.send("Short"), `**a** ${quotes}`)
    expect(await bodies(trial)).toEqual([`a ${quotes}`])

    const { id } = await trial.heard(trial.chat, {
      file: { name: "a.png", mimeType: "image/png", bytes: Buffer.from("a") }
    })
    const { file } = await person.content(trial.chat.id, id)
    expect([...trial.stage.rows, ...trial.stage.logs].join()).not.toContain(file.key.k)
  }
)

scenario(
  "signs the device of a later access token, and says so if that is a device that was logged out",
  async (trial, { bot, own }) => {
    await trial.ask("One")
    own.accessToken = await bot.logIn("SECOND")
    await trial.restart()
    await trial.ask("Two")
    expect(await bodies(trial)).toEqual(["One", "Two"])
    expect(await findings(trial)).toBe("[]")

    await trial.stage.stop()
    const headers = { authorization: `Bearer ${own.accessToken}` }
    await fetch(`${url}/_matrix/client/v3/logout`, { method: "POST", headers })
    own.accessToken = await bot.logIn("SECOND")
    await trial.restart()
    expect(await findings(trial)).toContain("Log in again")
    await expect(sendUnprompted(trial)).rejects.toMatchObject(refusedFor("does not have the keys of device SECOND"))
  }
)

let recoveryKey = ""
scenario(
  "leaves another client's device and identity alone, and signs its own with the recovery key",
  async (trial, { bot, person, own }) => {
    expect(await findings(trial)).toContain("another client's")
    await expect(sendUnprompted(trial)).rejects.toMatchObject(refusedFor("another client's"))
    const room = await person.createRoom()
    await person.call("POST", `/rooms/${room}/invite`, { user_id: bot.id })
    const membership = () => person.call("GET", `/rooms/${room}/state/m.room.member/${bot.id}`)
    await trial.stage.until("the refusal", async () => (await membership()).membership === "leave")
    expect((await membership()).reason).toContain("cannot use encrypted rooms")

    own.accessToken = await bot.logIn()
    await trial.restart()
    expect(await findings(trial)).toContain("Set recoveryKey")

    own.recoveryKey = recoveryKey
    await trial.restart()
    await trial.ask("Signed")
    // What was refused under the old settings has gone out under the new.
    expect(await bodies(trial)).toEqual(["A secret", "Signed"])
    expect(await findings(trial)).toBe("[]")
  },
  async ({ bot }) => {
    const element = await withEncryption(bot)
    recoveryKey = await element.makeRecoveryKey()
    element.stop()
  }
)

it.concurrent.for(
  ["upload", "device_signing/upload", "signatures/upload"].flatMap((path) => [
    { path, when: "before" },
    { path, when: "after" }
  ])
)("signs its device though its first start crashed $when keys/$path", async ({ path, when }, { expect }) => {
  const bot = await matrixUser(url, "bot")
  const stage = new Stage(40_000)
  const start = () =>
    stage.start(
      matrix({ homeserver: url, accessToken: bot.token }),
      () => Effect.void,
      (same) => same
    )
  stage.httpFault = (proceed, request) => {
    if (!request.url.endsWith(`/keys/${path}`)) return proceed
    stage.httpFault = (same) => same
    const crash = Effect.sync(() => stage.crash())
    return Effect.all([when === "after" ? proceed : Effect.void, crash, Effect.never]).pipe(Effect.zipRight(proceed))
  }
  try {
    const first = start()
    await stage.until("the crash", () => !stage.isAlive && stage.tap.calls.length > 0)
    const [, adapter] = await Promise.all([first, start()])
    expect(await Effect.runPromise(adapter.checkSetup!)).toEqual([])
    const { device_keys } = await bot.call("POST", "/keys/query", { device_keys: { [bot.id]: [] } })
    expect(Object.values(device_keys[bot.id]).map(({ signatures }) => Object.keys(signatures[bot.id]).length)).toEqual([
      2
    ])
    expect(stage.logs.filter((line) => line.includes("WARN"))).toEqual([])
  } finally {
    await stage.stop()
  }
})
