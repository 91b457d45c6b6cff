import * as Effect from "effect/Effect"
import type { MessageCapabilities, ReceiveAckPolicy } from "../../../schema/Capabilities.js"
import type { MenuCommand } from "../../../schema/Command.js"
import type { ChannelSettingsInput } from "../../../schema/Config.js"
import { ChannelError, type DeliveryFailureKind } from "../../../schema/Failure.js"
import type { InboundEvent } from "../../../schema/InboundEvent.js"
import type {
  InboundMessage,
  MessageActor,
  MessageButton,
  MessageQuote,
  MessageTarget
} from "../../../schema/Message.js"
import type { MessageOrigin } from "../../../schema/Origin.js"
import type { MessageSendAdapter } from "../../../services/Adapter.js"
import type { ChannelSpec } from "../../../services/Channels.js"
import { qaChannel } from "./QaChannel.js"
import { eventOf, type QaInput } from "./QaInput.js"

export interface QaOptions {
  /** What it offers against an unknown outcome: an idempotency key, a look-up, or (the default) neither. */
  readonly kind?: "keyed" | "reconcilable" | "neither"
  /** Each replaces the default, which is a platform that can do everything but stream natively, with no rates. */
  readonly capabilities?: Partial<MessageCapabilities>
  /** Its native stream is no message: it shows in `calls` alone, and would vanish this long after its last write. */
  readonly streamVanishesAfterMs?: number
  readonly ackPolicy?: ReceiveAckPolicy
  readonly hooks?: Pick<MessageSendAdapter, "afterSendSuccess" | "afterCommit">
}

export type QaOperation =
  "send" | "edit" | "delete" | "typing" | "reconcile" | "probe" | "listen" | "download" | "react" | "fetchQuote"

/** A call as the platform saw it. */
export interface QaCall {
  readonly op: QaOperation
  readonly at: number
  readonly chatId?: string | undefined
  readonly intentId?: string | undefined
  /** Which part of its intent it carries. */
  readonly unit?: number | undefined
  readonly text?: string | undefined
  readonly isPreview?: boolean | undefined
}

/** What goes wrong with one call. */
export interface QaFault {
  /** How it fails. Absent, it is only slow. */
  readonly kind?: DeliveryFailureKind
  /** The call takes effect all the same, at once or this long afterwards. */
  readonly lands?: true | { readonly afterMs: number }
  /** How long the answer takes. */
  readonly delayMs?: number
  readonly retryAfterMs?: number
  readonly scope?: "chat" | "account"
  readonly movedTo?: string
}

/** One of the bot's messages. */
export interface QaMessage {
  readonly id: string
  readonly target: MessageTarget
  readonly intentId: string
  readonly key: string
  readonly postedAt: number
  text: string
  readonly files: ReadonlyArray<{
    readonly name?: string | undefined
    readonly bytes?: Uint8Array
    readonly url?: string
  }>
  buttons: ReadonlyArray<MessageButton> | undefined
  readonly replyToId: string | undefined
  readonly silent: boolean | undefined
  readonly origin: MessageOrigin | undefined
  streaming: boolean
  deleted: boolean
}

/** A chat platform in memory, which can fail at every step. It outlives any gateway that talks to it. */
export class QaPlatform {
  /** Every call, failed ones too. */
  readonly calls: Array<QaCall> = []
  /** Every message that the bot has posted, deleted ones too. */
  readonly messages: Array<QaMessage> = []
  /** Every inbound event. Those from `acknowledged` on are offered again to each new connection. */
  readonly events: Array<InboundEvent> = []
  acknowledged = 0
  /** Files that inbound attachments name by `ref`. */
  readonly files: Map<string, Uint8Array> = new Map()
  /** Messages that the gateway can fetch by their ids, when a reply or a thread names one. */
  readonly quotable: Map<string, MessageQuote> = new Map()
  /** The bot's reactions, by the id of the message that they are on. */
  readonly reactions: Map<string, ReadonlyArray<string>> = new Map()
  /** The command menu, as the gateway last set it. */
  commands: ReadonlyArray<MenuCommand> = []
  accountId = "qa-bot"
  /** Decides the fault of each call that `failNext` has none for. */
  script: ((call: QaCall) => QaFault | undefined) | undefined
  readonly arrivals: Effect.Latch = Effect.unsafeMakeLatch()
  readonly #faults: Array<{ readonly op: QaOperation; readonly fault: QaFault }> = []
  #ids = 0

  constructor(readonly options: QaOptions = {}) {}

  /** A channel on this platform. Unlike a real one, it lets everyone in unless the settings say otherwise. */
  channel(settings: ChannelSettingsInput & { readonly token?: string } = {}): ChannelSpec {
    return qaChannel(this)({ senderPolicy: "open", groupPolicy: "open", ...settings })
  }

  inject(input: Exclude<QaInput, { readonly _tag: string }>): InboundMessage
  inject(input: QaInput): InboundEvent
  inject(input: QaInput): InboundEvent {
    const event = eventOf(input, `in-${this.events.length + 1}`)
    this.events.push(event)
    this.arrivals.unsafeOpen()
    return event
  }

  /** Presses the newest button that people see with this label. It throws if there is none. */
  press(label: string, by: { readonly sender?: MessageActor; readonly chatId?: string } = {}): InboundEvent {
    const shown = this.visible(by.chatId).flatMap(({ target, buttons = [] }) =>
      buttons.map((button) => ({ ...button, target }))
    )
    const button = shown.findLast((each) => each.label === label)
    if (button === undefined) {
      const labels = shown.map((each) => each.label).join(", ") || "none"
      throw new Error(`No button has the label ${label}. There are: ${labels}`)
    }
    const { command, target } = button
    return this.inject({ _tag: "Press", command, target, ...(by.sender && { sender: by.sender }) })
  }

  /** Makes the next calls of one kind fail: by default, the next `send`. */
  failNext(
    fault: DeliveryFailureKind | QaFault,
    { op = "send", times = 1 }: { op?: QaOperation; times?: number } = {}
  ): void {
    for (let count = 0; count < times; count++)
      this.#faults.push({ op, fault: typeof fault === "string" ? { kind: fault } : fault })
  }

  /** What people see now, oldest first. */
  visible(chatId?: string): ReadonlyArray<QaMessage> {
    return this.messages.filter(({ deleted, target }) => !deleted && (chatId ?? target.id) === target.id)
  }

  nextId(): string {
    return `out-${++this.#ids}`
  }

  /** Serves one call, with whatever fault is due. */
  serve<A>(
    request: Omit<QaCall, "at">,
    apply: (now: number) => Effect.Effect<A, ChannelError>
  ): Effect.Effect<A, ChannelError> {
    return Effect.clockWith((clock) => {
      const call = { at: clock.unsafeCurrentTimeMillis(), ...request }
      this.calls.push(call)
      const queued = this.#faults.findIndex(({ op }) => op === call.op)
      const fault = queued === -1 ? this.script?.(call) : this.#faults.splice(queued, 1)[0]?.fault
      return this.answer(fault, call.op, apply)
    })
  }

  protected answer<A>(
    fault: QaFault | undefined,
    op: QaOperation,
    apply: (now: number) => Effect.Effect<A, ChannelError>
  ): Effect.Effect<A, ChannelError> {
    return Effect.clockWith((clock) => {
      const now = clock.unsafeCurrentTimeMillis()
      if (fault === undefined) return apply(now)

      const { kind, lands, delayMs, retryAfterMs, scope, movedTo } = fault
      const wait = delayMs ? Effect.sleep(delayMs) : Effect.void
      if (kind === undefined) return Effect.zipLeft(apply(now), wait)
      const failure = new ChannelError({
        kind,
        message: `The QA platform failed this ${op} as ${kind}`,
        retryAfterMs,
        scope,
        movedTo
      })
      const landing = Effect.ignore(Effect.flatMap(clock.currentTimeMillis, apply))
      const effect =
        lands === true
          ? landing
          : lands && Effect.forkDaemon(Effect.interruptible(Effect.delay(landing, lands.afterMs)))
      return Effect.zipRight(Effect.zipRight(effect ?? Effect.void, wait), failure)
    })
  }
}
