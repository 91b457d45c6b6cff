import { createReadStream } from "node:fs"
import { basename } from "node:path"
import * as Args from "@effect/cli/Args"
import * as Command from "@effect/cli/Command"
import * as Options from "@effect/cli/Options"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Record from "effect/Record"
import { lookup } from "mrmime"
import { kindOf } from "../../layers/agents/AgentFile.js"
import { type Destination, destinationOf, unknownChannel } from "../../schema/Destination.js"
import { describe } from "../../schema/Failure.js"
import { conversationKey } from "../../schema/Keys.js"
import type { OutboundAttachment } from "../../schema/Message.js"
import { oneLine } from "../../schema/text/Plain.js"
import { Ownership } from "../../services/Ownership.js"
import { Send } from "../../services/Send.js"
import { State } from "../../services/State.js"
import { foundation } from "../gateway/Gateway.js"
import { type Outcome, outcomeOf } from "../senders/Broadcast.js"
import { courier, hasGateway } from "../senders/Courier.js"
import { CommandFailed, exitCodes } from "./ExitCodes.js"
import { config, flag, json, kind, optionalText, thread, timeSpan, withConfig } from "./Options.js"
import { print, withProgress } from "./Output.js"

const readUpTo = (name: string, open: () => AsyncIterable<Uint8Array>, maxBytes: number) =>
  Effect.tryPromise({
    try: async () => {
      const chunks: Array<Uint8Array> = []
      let size = 0
      for await (const chunk of open()) {
        size += chunk.length
        if (size > maxBytes) throw new Error(`it is larger than ${maxBytes} bytes`)
        chunks.push(chunk)
      }
      return Buffer.concat(chunks)
    },
    catch: (error) => new CommandFailed({ message: `Cannot send ${name}: ${describe(error)}` })
  })

const readAttachment = (path: string, maxBytes: number) =>
  Effect.map(
    readUpTo(path, () => createReadStream(path), maxBytes),
    (bytes): OutboundAttachment => {
      const mimeType = lookup(path) ?? "application/octet-stream"
      return { kind: kindOf(mimeType), name: basename(path), mimeType, bytes }
    }
  )

const readText = (words: ReadonlyArray<string>, hasFiles: boolean, maxLength: number) => {
  const text = words.join(" ")
  if (text !== "-" && (words.length > 0 || hasFiles)) return Effect.succeed(text)
  if (text === "" && process.stdin.isTTY) {
    const message = "Give the text after the chat, pipe it in, or attach a --file."
    return new CommandFailed({ message, code: exitCodes.wrongUse })
  }
  return Effect.tryMap(
    readUpTo("the input", () => process.stdin, 3 * maxLength),
    {
      try: (bytes) => new TextDecoder("utf-8", { fatal: true }).decode(bytes).trimEnd(),
      catch: () => new CommandFailed({ message: "The input is not UTF-8 text. Send it with --file." })
    }
  )
}

/** What a script or a person should know of a message that has no receipt. */
const explain = Effect.fnUntraced(function* (outcome: Exclude<Outcome, { status: "sent" }>, to: Destination) {
  const { intentId, failure } = outcome
  const see = `See: postrider outbox show ${intentId}`
  if (outcome.status === "failed")
    return new CommandFailed({ message: `Not sent (${failure.kind}): ${oneLine(failure.message)}\n${see}` })
  const [front] = yield* (yield* State).outbox.lane(conversationKey(to.channel, to.target), 1)
  const { kind, message } = front?.failure ?? failure
  const behind = front && front.id !== intentId ? `, behind ${front.id}` : ""
  const next = (yield* hasGateway) ? "The gateway keeps trying." : "It goes out once a gateway runs."
  return new CommandFailed({
    message: `Stored, and not yet sent${behind} (${kind}): ${oneLine(message)}\n${next} Do not send it again. ${see}`,
    code: exitCodes.queued
  })
})

const parameters = {
  config,
  json,
  files: Options.repeated(Options.withDescription(Options.text("file"), "A file to attach.")),
  thread,
  kind,
  plain: flag("plain", "Send the text as it is, and not as Markdown."),
  silent: flag("silent", "Deliver without a notification sound."),
  key: optionalText("idempotency-key", "A repeat with this key prints the first receipt, and sends nothing."),
  wait: Options.withDefault(
    timeSpan("wait", "How long to wait for the receipt: 30s by default."),
    Duration.seconds(30)
  ),
  channel: Args.withDescription(Args.text({ name: "channel" }), "Its name in the config."),
  to: Args.withDescription(Args.text({ name: "chat" }), "The platform's id for the chat."),
  words: Args.repeated(Args.withDescription(Args.text({ name: "text" }), "Standard input, if absent or -."))
}

export const send = Command.make("send", parameters, (options) =>
  withConfig(
    options,
    Effect.fnUntraced(function* (loaded) {
      const mistake = unknownChannel(options.channel, Object.keys(loaded.channels))
      if (mistake) return yield* new CommandFailed({ message: `Cannot send: ${mistake}`, code: exitCodes.wrongUse })
      const { answerLength, attachmentBytes } = loaded.limits
      const text = yield* readText(options.words, options.files.length > 0, answerLength)
      const attachments = yield* Effect.forEach(options.files, (path) => readAttachment(path, attachmentBytes))
      const to = destinationOf(options)
      const body = text === "" ? undefined : { text, format: options.plain ? ("plain" as const) : undefined }
      const relation = { kind: "system", reason: "cli" } as const
      const message = { ...to, body, attachments, relation, silent: options.silent || undefined }

      const deliver = Effect.gen(function* () {
        const guest = yield* Layer.build(Layer.provide(Send.layer, Ownership.layerGuest))
        const { id } = yield* Effect.provide(Send.enqueue(message, { idempotencyKey: options.key }), guest)
        const outcomeWithin = (maxWait: Duration.DurationInput) => Effect.provide(outcomeOf(id, { maxWait }), guest)
        const carry = Effect.tapError(courier(to), ({ message }) => Effect.logError(message))
        const waited = yield* Effect.race(outcomeWithin(options.wait), carry).pipe(
          withProgress(() => `Stored as ${id}. Waiting for the platform`)
        )
        // A call that was in flight when the wait ended has been finished since.
        const outcome = waited.status === "queued" ? yield* outcomeWithin(0) : waited
        if (outcome.status !== "sent") {
          if (options.json) yield* print(true, outcome, String)
          return yield* yield* explain(outcome, to)
        }
        const ids = outcome.receipt.platformMessageIds.join(", ")
        yield* print(options.json, outcome, () => oneLine(`Sent as ${id}${ids && `, platform id ${ids}`}`))
      })
      const channels = Record.filter(loaded.channels, (_, name) => name === to.channel)
      return yield* Effect.provide(Effect.scoped(deliver), foundation({ ...loaded, channels }))
    })
  )
).pipe(Command.withDescription("Send a message and print its receipt, whether or not a gateway is running."))
