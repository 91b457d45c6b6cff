import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ApiRequest,
  apiPath,
  buttonData,
  type ChannelError,
  type ChannelHost,
  fitLabels,
  type JsonApi,
  type MessageButton,
  type MessageSendAdapter,
  type MessageTarget,
  messageIdOf,
  type Reconciliation,
  type RenderedMessageUnit,
  type SentPart,
  type UnitContext
} from "../../../channel-message.js"
import { hasCode, unknownMessage } from "./Api.js"
import { Message, timeOf } from "./Payloads.js"
import { inThreadOrParent, postIn } from "./Threads.js"

const Posted = Schema.Struct({ id: Schema.String })
const suppressEmbeds = 1 << 2
const suppressNotifications = 1 << 12
const buttonStyles = { primary: 1, plain: 2, danger: 4 }
const buttonsInRow = 5

/** How far Discord's clock may be behind ours. */
const clockSkewMs = 300_000
const maxPages = 20

/** A thread's first message is in another channel, where a reply cannot reach. */
const answeredIn = (channel: string, { replyToId }: UnitContext) => (replyToId === channel ? undefined : replyToId)

const placed = (ctx: UnitContext, channel: string, id: string): SentPart => {
  const { kind, threadId, spaceId = kind === "direct" ? "@me" : undefined } = ctx.message.target
  const url = spaceId && `https://discord.com/channels/${spaceId}/${channel}/${id}`
  const inThread = channel === threadId ? threadId : undefined
  return { platformMessageId: id, threadId: inThread, replyToId: answeredIn(channel, ctx), url }
}

/** Discord trims text and renames files, so those are left out of a comparison. */
const likeness = (text: string, files: ReadonlyArray<{ readonly size?: number | undefined }> = []) =>
  `${text.replace(/\s/g, "")} ${files.map(({ size }) => size).join()}`

/** Gives the id of the direct chat with a user. Discord makes one if there is none. */
export const openDirectChat =
  (api: JsonApi) =>
  (recipient_id: string): Effect.Effect<string, ChannelError> =>
    Effect.map(api(Posted, { path: "/users/@me/channels", json: { recipient_id } }), ({ id }) => id)

/** Sends under the unit's key as the nonce. */
export const makeSender = (
  api: JsonApi,
  { store, settings }: ChannelHost,
  self: Effect.Effect<string, ChannelError>,
  linkPreviews: boolean
): MessageSendAdapter => {
  // Without this on every edit too, Discord reads the new text's mentions afresh.
  const allowed_mentions = {
    parse: settings.allowMassMentions ? ["everyone", "roles", "users"] : [],
    replied_user: true
  }

  const button = ({ label, command, style }: MessageButton, index: number) =>
    Effect.map(buttonData(store, command, 96), (data) => ({
      type: 2,
      style: buttonStyles[style ?? "plain"],
      label,
      // No two buttons of a message may have the same id.
      custom_id: `${index}:${data}`
    }))

  const contentOf = ({ message }: UnitContext, { payload: { text, buttons = [] } }: RenderedMessageUnit) =>
    Effect.map(Effect.forEach(fitLabels(buttons, 80), button), (all) => ({
      content: text,
      allowed_mentions,
      flags: (linkPreviews ? 0 : suppressEmbeds) | (message.silent ? suppressNotifications : 0),
      components: Array.from({ length: Math.ceil(all.length / buttonsInRow) }, (_, row) => ({
        type: 1,
        components: all.slice(row * buttonsInRow, (row + 1) * buttonsInRow)
      }))
    }))

  const withFiles = Effect.fnUntraced(function* (ctx: UnitContext, unit: RenderedMessageUnit, json: object) {
    const body = new FormData()
    const files = unit.payload.attachments ?? []
    const attachments = files.map(({ kind, name = kind }, id) => ({ id: String(id), filename: name }))
    body.set("payload_json", JSON.stringify({ ...json, attachments }))
    for (const [index, file] of files.entries()) {
      body.set(`files[${index}]`, new Blob([yield* ctx.bytes(file)], { type: file.mimeType }), file.name ?? file.kind)
    }
    return { body, timeoutMs: 120_000 }
  })

  const post = Effect.fnUntraced(function* (channel: string, ctx: UnitContext, unit: RenderedMessageUnit) {
    const message_id = answeredIn(channel, ctx)
    const json = {
      ...(yield* contentOf(ctx, unit)),
      nonce: ctx.idempotencyKey.slice(0, 25),
      enforce_nonce: true,
      message_reference: message_id && { message_id, fail_if_not_exists: false }
    }
    const content = unit.payload.attachments ? yield* withFiles(ctx, unit, json) : { json }
    return yield* api(Posted, { path: apiPath`/channels/${channel}/messages`, ...content }).pipe(
      Effect.map(({ id }) => placed(ctx, channel, id)),
      // The nonce is known and its message is gone: the first try landed, and someone has deleted it.
      Effect.catchIf(
        (error) => ctx.mayHaveSent && hasCode(unknownMessage)(error),
        () => Effect.succeed<SentPart>({})
      )
    )
  })

  const onMessage = (target: MessageTarget, id: string, request: ApiRequest) =>
    inThreadOrParent(
      target,
      (channel) =>
        api(Schema.Unknown, { ...request, path: apiPath`/channels/${channel}/messages/${id}` + request.path }),
      id
    )

  // History holds no nonce, so once that has lapsed only author, content and time can tell.
  const lookFor = Effect.fnUntraced(function* (channel: string, ctx: UnitContext, { payload }: RenderedMessageUnit) {
    const author = yield* self
    const wanted = likeness(payload.text, payload.attachments)
    const earliest = ctx.firstAttemptAt - clockSkewMs
    const isAlike = (message: Message) =>
      message.author.id === author &&
      timeOf(message.id) >= earliest &&
      likeness(message.content, message.attachments) === wanted &&
      !ctx.previousParts.some((part) => part.platformMessageId === message.id)
    const path = apiPath`/channels/${channel}/messages`
    let before: string | undefined
    for (let page = 0; page < maxPages; page++) {
      const messages = yield* api(Schema.Array(Message), { method: "GET", path, query: { limit: 100, before } })
      const found = messages.find(isAlike)
      if (found && timeOf(found.id) >= ctx.firstAttemptAt)
        return { status: "sent", part: placed(ctx, channel, found.id) } satisfies Reconciliation
      before = messages.at(-1)?.id
      // An older twin may be another message. And a bot that may not read history is given an empty list.
      if (found || (page === 0 && before === undefined)) break
      if (before === undefined || messages.length < 100 || timeOf(before) < earliest)
        return { status: "not_sent" } satisfies Reconciliation
    }
    return { status: "unresolved" } satisfies Reconciliation
  })

  return {
    send: (ctx, unit) => postIn(api, ctx.message.target, (channel) => post(channel, ctx, unit)),

    edit: Effect.fnUntraced(function* (ctx, part, unit) {
      const json = yield* contentOf(ctx, unit)
      yield* onMessage(ctx.message.target, yield* messageIdOf(part), { method: "PATCH", path: "", json })
      return part
    }),

    delete: Effect.fnUntraced(function* (ctx, part) {
      yield* onMessage(ctx.message.target, yield* messageIdOf(part), { method: "DELETE", path: "" })
    }),

    react: ({ target, messageId, emoji, remove }) =>
      Effect.asVoid(
        onMessage(target, messageId, { method: remove ? "DELETE" : "PUT", path: apiPath`/reactions/${emoji}/@me` })
      ),

    reconcileUnknownSend: (ctx, unit) => inThreadOrParent(ctx.message.target, (channel) => lookFor(channel, ctx, unit))
  }
}
