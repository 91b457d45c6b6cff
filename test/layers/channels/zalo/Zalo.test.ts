import { describe, expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { zalo } from "postrider/channels/zalo"
import { mapStore, openAdapter, webhookRequest } from "../../../support/Adapter.js"
import { doctorOn } from "../../../support/Doctor.js"
import { eventually } from "../../../support/Eventually.js"
import { FakeServer } from "../../../support/FakeServer.js"
import { FakeZalo, zaloError } from "../../../support/FakeZalo.js"
import { serve } from "../../../support/Serve.js"

const target = { kind: "direct", id: "user1" } as const
const webhook = { url: "https://bot.example/webhooks/zalo" }

const bot = (more: object = {}, store = mapStore()) =>
  Effect.gen(function* () {
    const fake = yield* serve(new FakeZalo())
    return { fake, ...(yield* openAdapter(zalo({ ...fake.settings, ...more }), store)) }
  })

describe("Zalo", () => {
  it.scopedLive("sends styles beside the text, and a file that is no image as its link", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* bot()
      const attachments = [{ kind: "file", name: "plan.pdf", url: "https://example.com/plan.pdf" }] as const
      yield* send({ target, body: { text: "😀 **chào** {red}" }, attachments })
      expect(fake.sent).toMatchObject([
        { text: "😀 chào {red}", text_styles: [{ start: 3, len: 4, st: ["b"] }] },
        { text: "plan.pdf: https://example.com/plan.pdf" }
      ])
    })
  )

  it.scopedLive("does not take Zalo's own timeout or internal error for a refusal", () =>
    Effect.gen(function* () {
      const { fake, send } = yield* bot()
      for (const code of [403, 408]) {
        fake.failNext("/sendMessage", { kind: "answer", ...zaloError(code, "Trouble") })
        expect(yield* Effect.flip(send({ target, body: { text: "hi" } }))).toMatchObject({ kind: "unknown" })
      }
    })
  )

  it.scopedLive("polls on after an idle round, having removed its own old webhook", () =>
    Effect.gen(function* () {
      const { fake, listen, inlet, normalize } = yield* bot({}, mapStore(new Map([["webhook", webhook.url]])))
      fake.webhook = { ...webhook, secret_token: "old-secret" }
      fake.failNext("/getUpdates", { kind: "answer", ...zaloError(408, "Request timeout") })
      yield* Effect.forkScoped(listen)
      yield* eventually(() => inlet.beats > 0)
      yield* Effect.promise(() => fake.say("group1", "@Bot Helper /new"))
      expect(yield* normalize(yield* eventually(() => inlet.events[0]))).toMatchObject({ body: { text: "/new" } })
    })
  )

  it.scopedLive("leaves another program's webhook alone", () =>
    Effect.gen(function* () {
      const { fake, listen } = yield* bot()
      fake.webhook = { url: "https://other.example", secret_token: "their-secret" }
      expect(yield* Effect.flip(listen)).toMatchObject({ kind: "conflict" })
      expect((yield* Effect.promise(() => doctorOn(zalo(fake.settings)))).join()).toContain("Call deleteWebhook")
      expect(fake.requestsTo("/deleteWebhook")).toEqual([])
    })
  )

  it.scopedLive("takes an update bare or wrapped, and answers a check that holds none", () =>
    Effect.gen(function* () {
      const { receive, inlet } = yield* bot({ webhook })
      const update = { event_name: "message.text.received", message: { text: "hi" } }
      for (const body of [JSON.stringify(update), JSON.stringify({ ok: true, result: update }), "{}", ""]) {
        expect(yield* receive.webhook!.handle(webhookRequest(body), inlet)).toEqual({ status: 200 })
      }
      expect(inlet.events).toEqual([update, update])
    })
  )

  it.scopedLive("passes on why Zalo cannot reach the webhook", () =>
    Effect.gen(function* () {
      const { fake, listen } = yield* bot({ webhook })
      const verification = { ok: false, outcome: "webhook.err.tls", hint: "The certificate is not trusted." }
      fake.failNext("/setWebhook", { kind: "answer", json: { ok: true, result: { verification } } })
      expect((yield* Effect.flip(listen)).message).toContain(verification.hint)
    })
  )

  it.scopedLive("fetches no photo from a private address", () =>
    Effect.gen(function* () {
      const { receive } = yield* bot()
      const inside = yield* serve(new FakeServer(() => ({ body: "private" })))
      const failure = yield* Effect.flip(receive.download!({ kind: "image", ref: `${inside.url}/a.jpg` }, 100))
      expect([failure.kind, inside.requests]).toEqual(["permission", []])
    })
  )
})
