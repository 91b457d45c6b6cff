import { mkdtemp, rm, writeFile } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import {
  ChannelError,
  describe,
  type MessageAttachment,
  type MessageSendAdapter,
  type MessageTarget,
  Optional,
  type Reconciliation,
  type UnitContext
} from "../../../channel-message.js"
import { digestOf, type Echoes } from "./Echoes.js"
import { bareText, chatsCalled, history } from "./Rows.js"
import type { Rpc } from "./Rpc.js"

const Sent = Schema.Struct({ ok: Schema.Literal(true), guid: Optional.text })

/** imsg would take anything else for a name, and pick a person from Contacts. */
const addressOf = ({ id }: MessageTarget): Effect.Effect<object, ChannelError> => {
  if (/^\w+;[-+];./.test(id)) return Effect.succeed({ chat_guid: id })
  if (/^(\+\d{5,15}|[^\s@]+@[^\s@]+)$/.test(id)) return Effect.succeed({ to: id })
  const message = `${JSON.stringify(id)} is no chat guid, e-mail address or phone number with its country code`
  return new ChannelError({ kind: "invalid_payload", message })
}

const fileName = ({ name = "" }: MessageAttachment): string =>
  name.replace(/[/\\\p{Cc}]|^\.+/gu, "_").slice(-60) || "file"

const onDisk = <A>(work: () => Promise<A>) =>
  Effect.tryPromise({
    try: work,
    catch: (error) => new ChannelError({ kind: "transient", message: `Cannot stage the file: ${describe(error)}` })
  })

/** imsg takes a path, and copies the file to where Messages can read it before it answers. */
const stage = Effect.fnUntraced(function* (ctx: UnitContext, file: MessageAttachment) {
  const bytes = yield* ctx.bytes(file)
  const folder = yield* Effect.acquireRelease(
    onDisk(() => mkdtemp(join(tmpdir(), "postrider-imessage-"))),
    (made) => Effect.ignore(onDisk(() => rm(made, { recursive: true })))
  )
  const path = join(folder, fileName(file))
  yield* onDisk(() => writeFile(path, bytes))
  return path
})

/** imsg serves one request at a time, so each send has a process to itself and a stuck one holds up no other chat. */
export const makeSender = (
  start: Effect.Effect<Rpc, ChannelError, Scope.Scope>,
  echoes: Echoes
): MessageSendAdapter => ({
  send: Effect.fnUntraced(function* (ctx, { payload: { text, attachments = [] } }) {
    const address = yield* addressOf(ctx.message.target)
    const [file] = yield* Effect.forEach(attachments, (attachment) => stage(ctx, attachment))
    yield* echoes.expect(text)
    // The default transport sends again by AppleScript when its first try goes unanswered.
    const { guid } = yield* (yield* start).call(Sent, "send", { ...address, text, file, transport: "applescript" })
    return { platformMessageId: guid, raw: digestOf(text) }
  }, Effect.scoped),

  // Messages may yet act on a send that has left no row, so finding none proves nothing.
  reconcileUnknownSend: Effect.fnUntraced(function* ({ message, firstAttemptAt, previousParts }, { payload }) {
    const rpc = yield* start
    const [file] = payload.attachments ?? []
    const query = { start: new Date(firstAttemptAt).toISOString(), limit: 200, attachments: true }
    for (const chat of yield* chatsCalled(rpc, message.target.id)) {
      for (const { guid, is_from_me, text, attachments = [] } of yield* history(rpc, { chat_id: chat.id, ...query })) {
        const isSame = file
          ? attachments[0]?.transfer_name === fileName(file)
          : bareText(text) === bareText(payload.text)
        if (!is_from_me || !isSame || previousParts.some((part) => part.platformMessageId === guid)) continue
        if (yield* echoes.isOurs(guid)) continue
        const part = { platformMessageId: guid, raw: digestOf(payload.text) }
        return { status: "sent", part } satisfies Reconciliation
      }
    }
    return { status: "unresolved" } satisfies Reconciliation
  }, Effect.scoped),

  afterSendSuccess: (_, receipt) => echoes.record(receipt)
})
