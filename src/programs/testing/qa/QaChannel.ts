import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import {
  type ChannelDefinition,
  defineChannel,
  defineChannelMessageAdapter
} from "../../../layers/channels/sdk/Definition.js"
import * as Dialects from "../../../layers/channels/sdk/render/Dialects.js"
import type { RenderedMessageUnit } from "../../../schema/Batch.js"
import type { MessageCapabilities } from "../../../schema/Capabilities.js"
import { Secret } from "../../../schema/Config.js"
import { ChannelError } from "../../../schema/Failure.js"
import type { InboundEvent } from "../../../schema/InboundEvent.js"
import type { MessageReceiptPart } from "../../../schema/Receipt.js"
import type { Inlet, MessageSendAdapter, NativeStream, UnitContext } from "../../../services/Adapter.js"
import type { QaMessage, QaPlatform } from "./QaPlatform.js"

const capabilitiesOf = ({ options }: QaPlatform): MessageCapabilities => ({
  text: { maxLength: 4096 },
  attachments: { upload: true, remoteUrl: true, voice: true, maxCaptionLength: 1024 },
  threads: { reply: true, quote: true, topic: true },
  buttons: true,
  reactions: true,
  events: { edit: true, deletion: true, reaction: true, chatMoved: true, botRemoved: true },
  reads: ["quote", "quotedFile", "threadRoot", "forward", "transcript", "unreadable"],
  live: { edit: true, delete: true },
  ...options.capabilities,
  delivery: {
    idempotencyKey: options.kind === "keyed",
    retryAfter: true,
    receiptRequired: true,
    silent: true,
    ...options.capabilities?.delivery
  }
})

const refuse = (kind: ChannelError["kind"], message: string) => Effect.fail(new ChannelError({ kind, message }))

const about = ({ message, intentId }: UnitContext, unit?: RenderedMessageUnit) => ({
  chatId: message.target.id,
  intentId,
  unit: unit?.index,
  text: unit?.payload.text,
  isPreview: unit?.kind === "preview"
})

const makeAdapter = (platform: QaPlatform) => {
  const { options, messages } = platform
  const capabilities = capabilitiesOf(platform)
  const { maxLength = Number.POSITIVE_INFINITY } = capabilities.text
  const { idempotencyWindowMs = Number.POSITIVE_INFINITY } = capabilities.delivery ?? {}
  const partOf = ({ id, target, replyToId }: QaMessage) => ({
    platformMessageId: id,
    threadId: target.threadId,
    replyToId
  })

  const post = (streaming: boolean) => (ctx: UnitContext, unit: RenderedMessageUnit) => {
    const { text, attachments = [], buttons } = unit.payload
    const key = options.kind === "keyed" || options.kind === "reconcilable" ? ctx.idempotencyKey : ""
    const read = () =>
      Effect.forEach(
        attachments,
        (file): Effect.Effect<QaMessage["files"][number], ChannelError> =>
          file.url
            ? Effect.succeed({ name: file.name, url: file.url })
            : Effect.map(ctx.bytes(file), (bytes) => ({ name: file.name, bytes }))
      )
    return Effect.flatMap(attachments.length > 0 ? read() : Effect.succeed([]), (files) =>
      platform.serve({ op: "send", ...about(ctx, unit) }, (now) => {
        if (text.length > maxLength || (text.trim() === "" && files.length === 0))
          return refuse("invalid_payload", "The text does not fit")
        const first =
          options.kind === "keyed" &&
          messages.findLast((each) => each.key === key && now - each.postedAt < idempotencyWindowMs)
        if (first) return Effect.succeed(partOf(first))
        const { target, silent, origin } = ctx.message
        const { intentId, replyToId } = ctx
        const posted = {
          id: platform.nextId(),
          target,
          intentId,
          key,
          postedAt: now,
          text,
          files,
          buttons,
          replyToId,
          silent,
          origin,
          streaming,
          deleted: false
        }
        messages.push(posted)
        return Effect.succeed(partOf(posted))
      })
    )
  }

  const find = ({ platformMessageId }: MessageReceiptPart) => {
    const found = messages.findLast(({ id, deleted }) => id === platformMessageId && !deleted)
    return found ? Effect.succeed(found) : refuse("not_found", "There is no such message")
  }

  const edit = (keepsStreaming: boolean) => (ctx: UnitContext, part: MessageReceiptPart, unit: RenderedMessageUnit) =>
    platform.serve({ op: "edit", ...about(ctx, unit) }, () =>
      Effect.flatMap(find(part), (found) => {
        if (unit.payload.text.length > maxLength) return refuse("invalid_payload", "The text does not fit")
        if (keepsStreaming && !found.streaming) return refuse("conflict", "The stream has ended")
        return Effect.succeed(
          partOf(
            Object.assign(found, { text: unit.payload.text, buttons: unit.payload.buttons, streaming: keepsStreaming })
          )
        )
      })
    )

  const draft = (ctx: UnitContext, unit: RenderedMessageUnit) =>
    platform.serve({ op: "edit", ...about(ctx, unit) }, () => Effect.succeed({ platformMessageId: "draft" }))
  const vanishesAfterMs = options.streamVanishesAfterMs
  const vanishingStream: NativeStream | undefined = vanishesAfterMs
    ? { vanishesAfterMs, begin: draft, update: (ctx, _, unit) => draft(ctx, unit), cancel: () => Effect.void }
    : undefined

  const reconcileUnknownSend: MessageSendAdapter["reconcileUnknownSend"] = (ctx) =>
    platform.serve({ op: "reconcile", ...about(ctx) }, () => {
      const key = ctx.idempotencyKey
      const found = messages.findLast((each) => each.key === key)
      return Effect.succeed(
        found ? ({ status: "sent", part: partOf(found) } as const) : ({ status: "not_sent" } as const)
      )
    })

  const listen = Effect.fnUntraced(function* (inlet: Inlet<InboundEvent>) {
    while (true) {
      yield* platform.arrivals.close
      const from = platform.acknowledged
      const batch = yield* platform.serve({ op: "listen" }, () =>
        Effect.succeed(platform.events.slice(from, from + 100))
      )
      yield* inlet.deliver(batch, batch.length > 0 ? String(from + batch.length) : undefined)
      platform.acknowledged = Math.max(platform.acknowledged, from + batch.length)
      if (platform.acknowledged === platform.events.length) yield* platform.arrivals.await
    }
  })

  return defineChannelMessageAdapter<InboundEvent>({
    capabilities,
    account: Effect.sync(() => ({ id: platform.accountId, name: "bot" })),
    probe: platform.serve({ op: "probe" }, () => Effect.void),
    render: { dialect: Dialects.markdown({ tables: true }) },
    send: {
      send: post(false),
      edit: edit(false),
      delete: (ctx, part) =>
        platform.serve({ op: "delete", ...about(ctx) }, () =>
          Effect.map(find(part), (found) => void (found.deleted = true))
        ),
      react: ({ target, messageId, emoji, remove }) =>
        platform.serve({ op: "react", chatId: target.id, text: emoji }, () => {
          const others = (platform.reactions.get(messageId) ?? []).filter((each) => each !== emoji)
          return Effect.sync(() => void platform.reactions.set(messageId, remove ? others : [...others, emoji]))
        }),
      reconcileUnknownSend: options.kind === "reconcilable" ? reconcileUnknownSend : undefined,
      ...options.hooks
    },
    live: {
      stream: capabilities.live?.nativeStream
        ? (vanishingStream ?? { begin: post(true), update: edit(true), finalize: edit(false) })
        : undefined,
      typing: {
        lastsMs: 5000,
        show: (target) => platform.serve({ op: "typing", chatId: target.id }, () => Effect.void)
      }
    },
    origin: { decode: (event) => ("origin" in event ? event.origin : undefined) },
    receive: {
      normalize: Effect.succeed,
      ackPolicy: () => options.ackPolicy ?? { kind: "after-record" },
      listen,
      fetchQuote: ({ target }, { id }) =>
        platform.serve({ op: "fetchQuote", chatId: target.id, text: id }, () =>
          Effect.succeed(platform.quotable.get(id))
        ),
      setCommands: (commands) => Effect.sync(() => void (platform.commands = commands)),
      download: ({ ref = "" }, maxBytes) =>
        platform.serve({ op: "download", text: ref }, () => {
          const bytes = platform.files.get(ref)
          if (bytes === undefined) return refuse("not_found", "There is no such file")
          return bytes.length > maxBytes ? refuse("invalid_payload", "The file is too large") : Effect.succeed(bytes)
        })
    }
  })
}

/** The adapter for one QA platform. */
export const qaChannel = (platform: QaPlatform): ChannelDefinition<{ readonly token?: string | undefined }> =>
  defineChannel({
    type: "qa",
    about: { title: "QA", example: {} },
    config: Schema.Struct({ token: Schema.optional(Secret) }),
    make: () => Effect.sync(() => makeAdapter(platform))
  })
