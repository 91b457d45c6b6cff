/** Code that we did not write drives the fakes of four platforms, and reads what they and we send. */
import { randomUUID } from "node:crypto"
import { expect, it } from "@effect/vitest"
import { auth, chat } from "@googleapis/chat"
import { messagingApi, validateSignature } from "@line/bot-sdk"
import { Activity } from "@microsoft/agents-activity"
import { Effect } from "effect"
import { googleChat } from "postrider/channels/google-chat"
import { line } from "postrider/channels/line"
import { teams } from "postrider/channels/teams"
import { whatsapp } from "postrider/channels/whatsapp"
import type { WebhookCall } from "postrider/testing"
import { WhatsAppAPI } from "whatsapp-api-js"
import { ActionButtons, Body, Button, Interactive } from "whatsapp-api-js/messages"
import { openAdapter, webhookRequest } from "../../support/Adapter.js"
import * as Google from "../../support/FakeGoogleChat.js"
import { FakeLine } from "../../support/FakeLine.js"
import type { FakeServer } from "../../support/FakeServer.js"
import { FakeTeams } from "../../support/FakeTeams.js"
import { FakeWhatsApp } from "../../support/FakeWhatsApp.js"
import { serve } from "../../support/Serve.js"
import { firstKey, secondKey } from "../../support/SigningKeys.js"

const recordCalls = (fake: { callWebhook: (call: WebhookCall) => Promise<unknown> }) => {
  const calls: Array<{ headers: WebhookCall["headers"]; body: string }> = []
  fake.callWebhook = async ({ headers, body }) => calls.push({ headers, body: String(body) })
  return calls
}

const lastPost = (fake: FakeServer) => {
  const request = fake.requests.at(-1)!
  return { path: request.path, query: [...request.query.keys()].sort(), body: request.json() }
}

it.scopedLive("LINE's SDK accepts the fake's signature, and pushes what we push", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeLine())
    const calls = recordCalls(fake)
    fake.say(fake.userId, "żółć 😀")
    const { body, headers } = calls[0]!
    expect(validateSignature(body, fake.settings().channelSecret, headers["x-line-signature"]!)).toBe(true)

    const { send } = yield* openAdapter(line(fake.settings()))
    yield* send({ target: { kind: "direct", id: fake.userId }, body: { text: "hello" } })
    const ours = lastPost(fake)
    const client = new messagingApi.MessagingApiClient({ channelAccessToken: fake.token, baseURL: fake.url })
    const key = randomUUID()
    const push = () => client.pushMessage({ to: fake.userId, messages: [{ type: "text", text: "hello" }] }, key)
    expect(yield* Effect.promise(push)).toEqual({ sentMessages: [{ id: fake.messages[1]!.id }] })
    expect(lastPost(fake)).toEqual(ours)
    yield* Effect.promise(() => expect(push()).rejects.toMatchObject({ status: 409 }))
  })
)

it.scopedLive("whatsapp-api-js verifies and reads the fake's webhooks, and sends the buttons that we send", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeWhatsApp())
    const calls = recordCalls(fake)
    const toFake: typeof fetch = (url, init) => fetch(fake.url + new URL(url as string).pathname, init)
    const { token, appSecret } = fake.settings()
    const client = new WhatsAppAPI({ token, appSecret, v: "v25.0", ponyfill: { fetch: toFake } })
    const heard: Array<unknown> = []
    client.on.message = ({ from, name, message }) => void heard.push({ from, name, message })
    client.on.status = ({ status, biz_opaque_callback_data }) => void heard.push([status, biz_opaque_callback_data])

    yield* Effect.promise(() => fake.say("żółć 😀"))
    const { send } = yield* openAdapter(whatsapp(fake.settings()))
    const buttons = [{ label: "Yes", command: "/approve" }]
    yield* send({ target: { kind: "direct", id: fake.userId }, body: { text: "Run it?", buttons } })
    const ours = lastPost(fake)
    const tag = ours.body.biz_opaque_callback_data as string
    for (const { body, headers } of calls) {
      yield* Effect.promise(() => client.post(JSON.parse(body), body, headers["x-hub-signature-256"]!))
    }
    expect(heard).toMatchObject([
      { from: fake.userId, name: "Ann", message: { text: { body: "żółć 😀" } } },
      ["sent", tag]
    ])

    const message = new Interactive(new ActionButtons(new Button("/approve", "Yes")), new Body("Run it?"))
    yield* Effect.promise(() => client.sendMessage(fake.phoneNumberId, fake.userId, message, undefined, tag))
    expect(ours).toMatchObject(lastPost(fake))
    expect(fake.messages).toHaveLength(2)
  })
)

it.scopedLive("Google's client makes the call that we make, and its verifier takes the fake's tokens", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new Google.FakeGoogleChat())
    const { send } = yield* openAdapter(googleChat(fake.settings()))
    const [parent, threadId] = ["spaces/room", "spaces/room/threads/t"]
    yield* send({ target: { kind: "thread", id: parent, threadId }, body: { text: "hello" } })
    const ours = lastPost(fake)

    const oauth = new auth.OAuth2()
    oauth.setCredentials({ access_token: [...fake.tokens][0] })
    const { messages } = chat({ version: "v1", rootUrl: fake.url, auth: oauth }).spaces
    yield* Effect.promise(async () => {
      const { data } = await messages.create({
        parent,
        requestId: "r",
        messageId: "client-theirs",
        messageReplyOption: "REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD",
        requestBody: { text: "hello", thread: { name: threadId } }
      })
      expect(lastPost(fake)).toEqual(ours)
      await messages.patch({ name: data.name!, updateMask: "text", requestBody: { text: "edited" } })
      expect((await messages.get({ name: `${parent}/messages/client-theirs` })).data.text).toBe("edited")
      await messages.delete({ name: data.name! })
      expect(fake.messages).toHaveLength(1)

      const certs = Object.fromEntries(
        [firstKey, secondKey].map(({ kid, publicKey }) => [
          kid,
          String(publicKey.export({ format: "pem", type: "spki" }))
        ])
      )
      const tickets = [
        await oauth.verifySignedJwtWithCertsAsync(Google.projectToken(), certs, Google.projectNumber, [
          Google.chatIssuer
        ]),
        await oauth.verifySignedJwtWithCertsAsync(Google.endpointToken(), certs, Google.endpointUrl)
      ]
      expect(tickets.map((ticket) => ticket.getPayload()?.aud)).toEqual([Google.projectNumber, Google.endpointUrl])
    })
  })
)

it.scopedLive("Microsoft's schema reads the fake's activities as we do, and takes each kind that we send", () =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeTeams())
    const calls = recordCalls(fake)
    const target = { kind: "direct", id: "a:1ann" } as const
    const { adapter, context, inlet, normalize, receive, render, send } = yield* openAdapter(teams(fake.settings()))
    yield* Effect.promise(() => fake.say(target.id, "hello", true))
    yield* receive.webhook!.handle(webhookRequest(calls[0]!.body), inlet)
    expect((yield* normalize(inlet.events[0]))?.body?.text).toBe(
      Activity.fromJson(calls[0]!.body).removeRecipientMention()
    )

    const draft = { target, body: { text: "Run it?" } }
    yield* send({ ...draft, attachments: [{ kind: "image", mimeType: "image/png", blobId: "png" }] })
    yield* send({ target, body: { ...draft.body, buttons: [{ label: "Yes", command: "/approve" }] } })
    const [unit] = yield* render(draft)
    const stream = adapter.live!.stream!
    const part = yield* stream.begin(context(draft), unit!)
    yield* stream.finalize(context(draft), { ...part, kind: "preview", index: 0 }, unit!)
    const types = fake.requestsTo("/activities").map((request) => Activity.fromObject(request.json()).type)
    expect(types).toEqual(["message", "message", "message", "typing", "message"])
  })
)
