/** Drives an adapter with no core around it. */
import { Context, Effect, Layer } from "effect"
import type * as Sdk from "../../src/channel-message.js"
import { replyToId } from "../../src/channel-message.js"
import { Http } from "../../src/services/Http.js"
import { providedOr } from "../../src/services/internal/host/Composition.js"

/** A `ChannelStore` on a map. Nothing in it expires. */
export const mapStore = (entries = new Map<string, string>()): Sdk.ChannelStore => ({
  get: (key) => Effect.sync(() => entries.get(key)),
  set: (key, value) => Effect.sync(() => void entries.set(key, value)),
  remove: (key) => Effect.sync(() => void entries.delete(key)),
  list: (prefix) =>
    Effect.sync(() => [...entries].filter(([key]) => key.startsWith(prefix)).sort(([a], [b]) => (a < b ? -1 : 1))),
  setAll: (changes, { key, from, to }) =>
    Effect.sync(() => {
      if (entries.get(key) !== from) return false
      for (const [name, value] of [...changes, [key, to] as const]) {
        if (value === undefined) entries.delete(name)
        else entries.set(name, value)
      }
      return true
    })
})

/** An inlet that keeps what it is given. `beats` counts the signs of life. */
export const recordingInlet = <Raw>({
  account = { id: "bot" },
  cursor
}: {
  account?: Sdk.Account
  cursor?: string
} = {}) => {
  const inlet = {
    account,
    events: [] as Array<Raw>,
    beats: 0,
    cursor: Effect.sync(() => cursor),
    alive: Effect.suspend((): Effect.Effect<void> => Effect.ignore(inlet.deliver([]))),
    deliver: (events: ReadonlyArray<Raw>, next?: string): Effect.Effect<void, Sdk.ChannelError> =>
      Effect.sync(() => {
        inlet.events.push(...events)
        inlet.beats++
        cursor = next ?? cursor
      }),
    undelivered: () => Effect.void
  }
  return inlet
}

export const webhookRequest = (body: string, headers: Record<string, string> = {}): Sdk.WebhookRequest => ({
  method: "POST",
  query: new URLSearchParams(),
  headers,
  body: Buffer.from(body)
})

type Draft = Omit<Sdk.ChannelMessage, "id" | "channel" | "direction">

/** A link is the webhook's address, and then the file's name. */
export const linkTo: Sdk.ChannelHost["linkTo"] = (_, { name }, webhookUrl) => Effect.succeed(`${webhookUrl}/${name}`)

/** Opens a channel. An attachment's bytes are the text of its `blobId`. */
export const openAdapter = (spec: Sdk.ChannelSpec, store = mapStore()) =>
  Effect.gen(function* () {
    const { open, settings } = yield* spec.configure("test")
    const isAllowed = () => Effect.succeed(true)
    const http = Context.get(yield* Layer.build(providedOr(Http, Http.layer)), Http)
    const adapter = yield* open({ name: "test", settings, http, store, secrets: mapStore(), isAllowed, linkTo })
    const account = yield* adapter.account
    const receive = adapter.receive?.((side) => side as Sdk.MessageReceiveAdapter<unknown>)
    const inlet = recordingInlet<unknown>({ account })

    const context = (draft: Draft): Sdk.UnitContext => ({
      message: { id: "intent", channel: "test", direction: "outbound", ...draft },
      intentId: "intent",
      idempotencyKey: "0".repeat(64),
      firstAttemptAt: 0,
      mayHaveSent: false,
      replyToId: replyToId(draft),
      previousParts: [],
      encodedOrigin: draft.origin && adapter.encodeOrigin?.(draft.origin),
      bytes: ({ blobId = "" }) => Effect.succeed(Buffer.from(blobId))
    })
    const render = (draft: Draft) => adapter.render.units(context(draft).message)
    const post = (draft: Draft, unit: Sdk.RenderedMessageUnit) =>
      Effect.map(adapter.send.send(context(draft), unit), (part) => ({ ...part, kind: unit.kind, index: unit.index }))

    return {
      adapter,
      receive: receive!,
      inlet,
      context,
      render,
      listen: Effect.suspend(() => Effect.scoped(receive!.listen!(inlet))),
      normalize: (raw: unknown) => receive!.normalize(raw, account),
      /** Renders a message and posts each of its units. */
      send: (draft: Draft) =>
        Effect.flatMap(
          render(draft),
          Effect.forEach((unit) => post(draft, unit))
        )
    }
  })
