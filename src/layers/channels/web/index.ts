/** The console's chat pane. The page is its platform: it posts to this channel's webhook, and long-polls it. */
import { hash } from "node:crypto"
import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import {
  acknowledged,
  type ChannelDefinition,
  ChannelError,
  type ChannelHost,
  Dialects,
  defineChannel,
  defineChannelMessageAdapter,
  type Inlet,
  jsonBody,
  jsonResponse,
  type RenderedMessageUnit,
  Secret,
  safeEqual
} from "../../../channel-message.js"
import { makeFiles, Upload } from "./Files.js"
import { type Line, makeTranscript } from "./Transcript.js"

const Settings = Schema.Struct({ token: Secret })

/** The page makes the id, so that it can say a thing again until it knows that the gateway has it. */
const Said = Schema.Struct({
  id: Schema.String.pipe(Schema.pattern(/^[\w-]{1,64}$/)),
  text: Schema.String,
  files: Schema.optional(Schema.Array(Upload).pipe(Schema.maxItems(10))),
  /** The line whose button was pressed. */
  pressed: Schema.optional(Schema.String)
})
export type Said = typeof Said.Type

/** What the page shows. Asked with `?seen=<version>`, the answer waits a while for another version. */
export interface PaneView {
  readonly version: string
  readonly lines: ReadonlyArray<Line>
  readonly isTyping: boolean
}

/** The pane has one chat with one person, and this is the id of both. */
export const paneUser = "you"

const maxLength = 16_000
const typingMs = 3000
const pollMs = 2000

const contentOf = ({ payload }: RenderedMessageUnit) => ({
  text: payload.text,
  isHtml: !payload.unformatted,
  buttons: payload.buttons
})

const makeAdapter = (token: Redacted.Redacted, host: ChannelHost, scrub: (text: string) => string) => {
  let nextChange = Effect.unsafeMakeLatch()
  let typingUntil = 0
  const announce = () => {
    const current = nextChange
    nextChange = Effect.unsafeMakeLatch()
    current.unsafeOpen()
  }
  const transcript = makeTranscript(host.store, paneUser, announce)
  const files = makeFiles(host, paneUser)

  const view = Effect.zipWith(transcript.lines, Clock.currentTimeMillis, (lines, now): PaneView => {
    const isTyping = now < typingUntil
    return { lines, isTyping, version: hash("sha1", JSON.stringify([lines, isTyping])) }
  })

  const watch = Effect.fnUntraced(function* (seen: string | null) {
    const changed = nextChange.await
    let current = yield* view
    if (current.version === seen) {
      yield* Effect.ignore(Effect.timeout(Effect.interruptible(changed), pollMs))
      current = yield* view
    }
    return current.version === seen ? { status: 204 } : jsonResponse(current)
  })

  const hear = Effect.fnUntraced(function* (said: Said, inlet: Inlet<Said>) {
    const at = yield* transcript.stamp
    const { id, pressed, files: uploads = [] } = said
    yield* files.keep(id, uploads)
    // The question is shown only once it is stored, and so is sure of its outcome.
    yield* inlet.deliver([said])
    if (pressed) yield* transcript.change(pressed, (line) => ({ ...line, buttons: undefined }))
    else {
      const text = scrub(said.text)
      yield* transcript.add({
        id: `you-${id}`,
        from: "you",
        at,
        text: text.slice(0, maxLength),
        isCut: text.length > maxLength || undefined,
        files: said.files?.map(({ name }) => ({ name: scrub(name) }))
      })
    }
    return acknowledged
  })

  const written = (unit: RenderedMessageUnit, id: string) => {
    if (unit.kind !== "preview") typingUntil = 0
    return { platformMessageId: id }
  }
  const missing = (message: string) => new ChannelError({ kind: "not_found", message })

  return defineChannelMessageAdapter<Said>({
    capabilities: {
      text: { maxLength },
      buttons: true,
      attachments: { upload: true, remoteUrl: false },
      live: { edit: true, delete: true, throttleMs: 200 },
      delivery: { idempotencyKey: true, receiptRequired: true, settleMs: 100 }
    },
    account: Effect.succeed({ id: "console" }),
    render: { dialect: Dialects.html },
    send: {
      send: Effect.fnUntraced(function* (ctx, unit) {
        const { idempotencyKey, message } = ctx
        if (message.target.id !== paneUser) return yield* missing(`The chat pane has one chat, whose id is ${paneUser}`)
        const id = idempotencyKey.slice(0, 16)
        const part = written(unit, id)
        const { attachments } = unit.payload
        const linked = attachments && (yield* Effect.forEach(attachments, (each) => files.link(ctx, each)))
        yield* transcript.add({ id, from: "agent", at: yield* transcript.stamp, ...contentOf(unit), files: linked })
        return part
      }),
      edit: Effect.fnUntraced(function* (_, { platformMessageId: id = "" }, unit) {
        const part = written(unit, id)
        const isThere = yield* transcript.change(id, (line) => ({ ...line, ...contentOf(unit) }))
        return isThere ? part : yield* missing("The message is no longer in the pane")
      }),
      delete: (_, { platformMessageId = "" }) => transcript.remove(platformMessageId)
    },
    live: {
      typing: {
        lastsMs: typingMs,
        show: () =>
          Effect.map(Clock.currentTimeMillis, (now) => {
            typingUntil = now + typingMs
            announce()
          })
      }
    },
    receive: {
      normalize: ({ id, text, files: uploads }) =>
        Effect.succeed({
          id,
          target: { kind: "direct", id: paneUser },
          sender: { id: paneUser },
          body: { text },
          attachments: uploads && files.attachmentsOf(id, uploads)
        }),
      download: files.download,
      webhook: {
        verify: ({ headers }) => Effect.succeed(safeEqual(headers.authorization, `Bearer ${Redacted.value(token)}`)),
        handle: (request, inlet) =>
          request.method === "POST"
            ? Effect.flatMap(jsonBody(Said, request), (said) => hear(said, inlet))
            : watch(request.query.get("seen"))
      }
    }
  })
}

/** The pane, with `scrub` to keep the gateway's secrets out of what a person has typed before that is stored. */
export const webWith = (scrub: (text: string) => string): ChannelDefinition<typeof Settings.Encoded> =>
  defineChannel({
    type: "web",
    about: { title: "The console's chat pane", example: { token: "$POSTRIDER_TOKEN" }, testedAgainst: "Chromium" },
    config: Settings,
    make: ({ token }, host) =>
      Effect.sync(() => makeAdapter(token, host, (text) => scrub(text).replaceAll(Redacted.value(token), "[redacted]")))
  })

/** The pane. Its `token` is the one that opens the console. */
export const web: ChannelDefinition<typeof Settings.Encoded> = webWith((text) => text)

export default web
