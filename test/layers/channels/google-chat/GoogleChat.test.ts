import { expect, it } from "@effect/vitest"
import { Effect, Layer, Logger, LogLevel } from "effect"
import { Agent, AgentError, Channels, MemoryState, Postrider, Receive, Send } from "postrider"
import { googleChat } from "postrider/channels/google-chat"
import { makeScrubber } from "../../../../src/services/internal/secrets/Scrubber.js"
import { openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { doctorOn } from "../../../support/Doctor.js"
import { eventually } from "../../../support/Eventually.js"
import {
  addOnEmail,
  endpointToken,
  endpointUrl,
  FakeGoogleChat,
  projectNumber,
  projectToken
} from "../../../support/FakeGoogleChat.js"
import { serve } from "../../../support/Serve.js"

const room = { kind: "group", id: "spaces/room" } as const

const open = (settings: object = {}) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeGoogleChat())
    return { fake, ...(yield* openAdapter(googleChat({ ...fake.settings(), ...settings }))) }
  })

const audiences = [
  [{ projectNumber }, ["project"]],
  [{ projectNumber: undefined, endpointUrl }, ["address"]],
  [{ projectNumber, endpointUrl }, ["project", "address", "our add-on"]]
] as const

for (const [settings, expected] of audiences) {
  it.scopedLive(`with ${JSON.stringify(settings)}, only tokens for ${expected.join(" or ")} are taken`, () =>
    Effect.gen(function* () {
      const { receive } = yield* open(settings)
      const tokens = {
        project: projectToken(),
        address: endpointToken(),
        "our add-on": endpointToken({ email: addOnEmail }),
        "another project": projectToken({ aud: "999" }),
        "another address": endpointToken({ aud: "https://other.example" }),
        "another add-on": endpointToken({ email: addOnEmail.replace(projectNumber, "999") }),
        "any Google account": endpointToken({ email: "someone@gmail.com" }),
        "no email": endpointToken({ email: undefined }),
        "an unverified email": endpointToken({ email_verified: false })
      }
      const taken = yield* Effect.filter(Object.entries(tokens), ([, token]) =>
        receive.webhook!.verify(webhookRequest("{}", { authorization: `Bearer ${token}` }))
      )
      expect(taken.map(([name]) => name)).toEqual(expected)
    })
  )
}

it.scopedLive("a repeat finds the first message, even once Google has forgotten the request's id", () =>
  Effect.gen(function* () {
    const { fake, send } = yield* open()
    const hello = send({ target: room, body: { text: "hello" } })
    const first = yield* hello
    expect(yield* hello).toEqual(first)
    fake.requestIds.clear()
    expect(yield* hello).toEqual(first)
    expect(fake.messages).toHaveLength(1)
  })
)

it.scopedLive("a wrong key, a path in its place, or no audience says what to mend", () =>
  Effect.gen(function* () {
    const said = (settings: object) => Effect.map(Effect.flip(open(settings)), ({ message }) => message)
    expect(yield* said({ credentials: "./key.json" })).toMatch(/^channels.test.credentials: .*cat key.json/)
    expect(yield* said({ projectNumber: undefined })).toContain("projectNumber or endpointUrl")
    const fake = yield* serve(new FakeGoogleChat())
    fake.isKeyDeleted = true
    const refused = yield* Effect.flip(openAdapter(googleChat(fake.settings())))
    expect(refused).toMatchObject({
      kind: "auth",
      message: expect.stringMatching(/Invalid JWT Signature.*credentials/)
    })
  })
)

it.scopedLive("a slash command keeps its name, a previewed link is no mention, and two people's chat is a room", () =>
  Effect.gen(function* () {
    const { normalize } = yield* open()
    const heard = (message: object, space: object = { name: room.id }, type = "MESSAGE") =>
      normalize({ type, space, message: { name: "spaces/room/messages/1", ...message } })
    const command = yield* heard({ text: "/approve 1", argumentText: " 1", slashCommand: { commandId: "1" } })
    expect(command).toMatchObject({ body: { text: "/approve 1" }, mentioned: true })
    expect(yield* heard({ text: "https://example.com" })).toMatchObject({ mentioned: false })
    const shared = yield* heard({ text: "hi" }, { name: room.id, spaceType: "DIRECT_MESSAGE" }, "ADDED_TO_SPACE")
    expect(shared).toMatchObject({ body: { text: "hi" }, target: room })
  })
)

for (const allowBots of [false, "mentions", true] as const) {
  it.scopedLive(`with allowBots: ${allowBots}, one app's failure notice starts no turn in another`, () =>
    Effect.gen(function* () {
      const fake = yield* serve(new FakeGoogleChat())
      const policy = { senderPolicy: "open", groupPolicy: "open", sessionScope: "thread", pacing: false } as const
      const app = googleChat({ ...fake.settings(), ...policy, dispatchMode: "followup", allowBots })
      const prompts: Array<string> = []
      const agent = Agent.fromEffect(({ text }) =>
        Effect.suspend(() => {
          prompts.push(text)
          return text.endsWith("fail") ? new AgentError({ reason: "missing_api_key", message: "No key" }) : Effect.void
        })
      )
      yield* Effect.gen(function* () {
        const { webhook } = yield* Receive
        const tell = (channel: string, ...said: Parameters<FakeGoogleChat["say"]>) => {
          fake.callWebhook = ({ body, headers }) =>
            Effect.runPromise(webhook(channel, webhookRequest(String(body), headers)))
          return Effect.promise(() => fake.say(...said))
        }
        yield* tell("one", { space: room.id, text: "fail" })
        const notice = yield* eventually(() => fake.messages[0])
        yield* Send.send({ channel: "one", target: room, body: { text: notice.text! } })
        // The notice, and then the same words with no origin.
        for (const { name, text, sender } of fake.messages.slice()) {
          yield* tell("two", { space: room.id, text: text!, sender }, name)
        }
        yield* tell("two", { space: room.id, text: "end" })
        yield* eventually(() => prompts.at(-1)?.endsWith("end"))
        expect(prompts.filter((text) => text.includes(notice.text!))).toHaveLength(allowBots ? 1 : 0)
        expect(fake.messages).toHaveLength(2)
      }).pipe(
        Effect.provide(
          Layer.provide(Postrider.layer, [Channels.layer({ one: app, two: app }), agent, MemoryState.layer])
        ),
        Logger.withMinimumLogLevel(LogLevel.None)
      )
    })
  )
}

it.scoped("the private key is scrubbed on its own, however it is written, and the account's name is not", () =>
  Effect.gen(function* () {
    const settings = (yield* serve(new FakeGoogleChat())).settings()
    const { private_key: key, client_email: email } = JSON.parse(settings.credentials)
    const { scrub } = makeScrubber((yield* googleChat(settings).configure("chat")).secrets)
    for (const written of [key, JSON.stringify(key), key.replaceAll("\n", " ")]) {
      expect(scrub(written)).not.toMatch(/[\w+/]{20}/)
    }
    expect(scrub(email)).toBe(email)
  })
)

it.scopedLive("a forward is a quotation of its author, with its links and files, and is no reply", () =>
  Effect.gen(function* () {
    const { normalize } = yield* open()
    const attachments = [
      { contentName: "a.txt", attachmentDataRef: { resourceName: "files/1" } },
      { driveDataRef: { driveFileId: "d1" } },
      { contentName: "b.txt" }
    ]
    const quotedMessageSnapshot = {
      text: "/new plan",
      formattedText: "/new <https://example.com/p|plan>",
      sender: "Bob",
      attachments
    }
    const quotedMessageMetadata = { name: "spaces/other/messages/1", quoteType: "FORWARD", quotedMessageSnapshot }
    const message = { name: "spaces/dm/messages/1", text: "Look", quotedMessageMetadata }
    expect(
      yield* normalize({ type: "MESSAGE", space: { name: "spaces/dm", singleUserBotDm: true }, message })
    ).toMatchObject({
      body: { text: "Look" },
      forwarded: [{ text: "/new plan\nhttps://example.com/p\nhttps://drive.google.com/open?id=d1", senderName: "Bob" }],
      unreadable: ["the file b.txt"],
      attachments: [{ name: "a.txt" }],
      relation: undefined
    })
  })
)

it.scopedLive(
  "the example's settings take an add-on's token, and without its address the operator is told why not",
  () =>
    Effect.gen(function* () {
      const tokenFor = (aud) =>
        webhookRequest("{}", { authorization: `Bearer ${endpointToken({ aud, email: addOnEmail })}` })
      const { endpointUrl: address } = googleChat.about.example
      expect(yield* (yield* open({ endpointUrl: address })).receive.webhook.verify(tokenFor(address))).toBe(true)

      const { fake, receive } = yield* open()
      expect(yield* receive.webhook.verify(tokenFor(endpointUrl))).toBe(false)
      expect(receive.webhook.explainRefusal(tokenFor(endpointUrl))).toContain("`endpointUrl` must be")
      expect((yield* Effect.promise(() => doctorOn(googleChat(fake.settings()))))[1]).toMatch(/^warning: .*add-on/)
    })
)
