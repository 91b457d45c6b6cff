/**
 * A chat on a real platform, as a fixture. Nobody can look at its screen, so that is taken to show what the platform
 * has accepted. Its person has written once, and each thing that a check has them say is a copy of that message.
 */
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { defineChannel } from "../../../layers/channels/sdk/Definition.js"
import type { RenderedMessageUnit } from "../../../schema/Batch.js"
import type { ChannelError } from "../../../schema/Failure.js"
import type { InboundMessage, MessageTarget } from "../../../schema/Message.js"
import type { MessageReceiptPart, SentPart } from "../../../schema/Receipt.js"
import type {
  ChannelMessageAdapter,
  Inlet,
  MessageReceiveAdapter,
  MessageSendAdapter,
  NativeStream,
  UnitContext
} from "../../../services/Adapter.js"
import type { ConformanceFixture, ShownMessage } from "./Fixture.js"
import { newWord, streamsIn } from "./Trial.js"

/** Checks make their calls faster than a conversation does, and a rate limit is no fault of the adapter's. */
const waitingOutRateLimits = <A>(call: Effect.Effect<A, ChannelError>): Effect.Effect<A, ChannelError> =>
  Effect.catchIf(
    call,
    ({ kind }) => kind === "rate_limit",
    ({ retryAfterMs = 1000 }) => Effect.delay(waitingOutRateLimits(call), retryAfterMs)
  )

/** The adapter, with each call that the platform accepts drawn on `screen`. */
const drawingOn = (screen: Map<string, ShownMessage>, adapter: ChannelMessageAdapter): ChannelMessageAdapter => {
  const keyOf = ({ intentId }: UnitContext, id: string | undefined, index: number) => id ?? `${intentId}/${index}`
  const erase = (ctx: UnitContext, part: MessageReceiptPart) =>
    screen.delete(keyOf(ctx, part.platformMessageId, part.index))

  const draw = Effect.fnUntraced(function* (ctx: UnitContext, { index, payload }: RenderedMessageUnit, part: SentPart) {
    const { platformMessageId: id, siblingIds = [] } = part
    const files = (yield* Effect.forEach(payload.attachments ?? [], ctx.bytes)).map((bytes) => ({ bytes }))
    screen.set(keyOf(ctx, id, index), { id, text: payload.plain ?? payload.text, files })
    for (const sibling of siblingIds) screen.set(sibling, { id: sibling, text: "" })
  })

  const posting =
    (post: MessageSendAdapter["send"]): MessageSendAdapter["send"] =>
    (ctx, unit) =>
      Effect.tap(waitingOutRateLimits(post(ctx, unit)), (part) => draw(ctx, unit, part))
  const editing =
    (edit: NativeStream["update"]): NativeStream["update"] =>
    (ctx, part, unit) =>
      Effect.tap(waitingOutRateLimits(edit(ctx, part, unit)), (edited) => {
        erase(ctx, part)
        return draw(ctx, unit, { ...part, ...edited })
      })
  const removing =
    <Rest extends Array<unknown>>(
      remove: (ctx: UnitContext, part: MessageReceiptPart, ...rest: Rest) => Effect.Effect<void, ChannelError>
    ): typeof remove =>
    (ctx, part, ...rest) =>
      Effect.tap(waitingOutRateLimits(remove(ctx, part, ...rest)), () => erase(ctx, part))

  const drawn = ({ begin, update, finalize, cancel }: NativeStream) => ({
    begin: posting(begin),
    update: editing(update),
    finalize: finalize && editing(finalize),
    cancel: cancel && removing(cancel)
  })

  const { send, live: { begin, update, finalize, cancel, stream, typing } = {} } = adapter
  return {
    ...adapter,
    send: {
      ...send,
      send: posting(send.send),
      edit: send.edit && editing(send.edit),
      delete: send.delete && removing(send.delete)
    },
    live: {
      typing,
      begin: begin && posting(begin),
      update: update && editing(update),
      finalize: finalize && editing(finalize),
      cancel: cancel && removing(cancel),
      stream: stream && { ...stream, ...(stream.vanishesAfterMs === undefined && drawn(stream)) }
    }
  }
}

/** What the adapter can do in this one chat. */
const capabilitiesIn = (target: MessageTarget, adapter: ChannelMessageAdapter) => {
  const { capabilities } = adapter
  return streamsIn(adapter, target)
    ? capabilities
    : { ...capabilities, live: capabilities.live && { ...capabilities.live, nativeStream: false } }
}

/** `adapter` is open already, and whoever opened it listens. With no `reply`, the checks can only send. */
export const realChat =
  (adapter: ChannelMessageAdapter, target: MessageTarget, reply?: InboundMessage): ConformanceFixture =>
  async () => {
    const screen = new Map<string, ShownMessage>()
    let inlet: Inlet<InboundMessage> | undefined
    const receive: MessageReceiveAdapter<InboundMessage> = {
      normalize: Effect.succeed,
      listen: (given) => {
        inlet = given
        return Effect.zipRight(given.alive, Effect.never)
      }
    }
    const underTrial: ChannelMessageAdapter = {
      ...drawingOn(screen, adapter),
      capabilities: capabilitiesIn(target, adapter),
      receive: reply && ((use) => use(receive))
    }
    const channel = defineChannel({
      type: "live",
      about: { title: "A real chat", example: {} },
      config: Schema.Struct({}),
      make: () => Effect.succeed(underTrial)
    })

    return {
      channel: (settings) => channel({ ...settings, pacing: true }),
      userId: reply?.sender?.id ?? "",
      chats: target.kind === "direct" ? { direct: target } : { room: target },
      say: async (_, { text }) => {
        if (inlet === undefined || reply === undefined) throw new Error("Nobody has written in the chat")
        const { id, sender, raw } = reply
        const copy = { id, eventId: newWord(), target, sender, raw, body: { text }, mentioned: true }
        return Effect.runPromise(inlet.deliver([copy]))
      },
      visible: async () => [...screen.values()],
      refusals: {},
      close: async () => {}
    }
  }
