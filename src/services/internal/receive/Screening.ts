/** Decides what is to become of an inbound message. This asks the host's rules, so it comes before the transaction. */

import * as Effect from "effect/Effect"
import { builtInNamed, isOn, type ParsedCommand, parseCommand } from "../../../schema/Command.js"
import type { ChannelSettings } from "../../../schema/Config.js"
import { describe, StoreError } from "../../../schema/Failure.js"
import type { InboxRecord, RecordOptions } from "../../../schema/Inbox.js"
import { isNews } from "../../../schema/inbound/Edits.js"
import { type ChannelMessage, isRoomish } from "../../../schema/Message.js"
import { nothingToRead } from "../../../schema/Unreadable.js"
import { phrase, type Wording } from "../../../schema/Words.js"
import { Access, type AccessRequest } from "../../Access.js"
import type { ChannelIdentity } from "../../ChannelIdentity.js"
import { Commands } from "../../Commands.js"
import { Limits, type LimitValues } from "../../Limits.js"
import type { Routes } from "../../Routes.js"
import type { Sessions } from "../../Sessions.js"
import { State } from "../../State.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { makeBuiltInCommands } from "../commands/BuiltInCommands.js"
import { onlyReply, type RunCommand } from "../commands/Invocation.js"
import { isPaused } from "../conversations/StoredPauses.js"
import { askHost } from "../host/HostCode.js"
import { isOurs } from "../host/Ours.js"
import { makeAnswering } from "../questions/Answering.js"
import { isBeingAsked, readAsAnswer, type TakeAnswer } from "../questions/TypedAnswers.js"
import { Timers } from "../runtime/Timers.js"
import type { Outbox } from "../send/Outbox.js"
import { isExchanging } from "./BotExchange.js"
import { versionsOf } from "./Edits.js"
import { Inbox } from "./Inbox.js"
import { isWelcome } from "./Pairing.js"
import { makeRouting, type Routed } from "./Routing.js"

/** `reason` is recorded, `notice` is said in the chat, and `operatorNotice` in the operators' own chats. */
export interface Refusal {
  readonly reason: string
  readonly notice?: string | undefined
  readonly operatorNotice?: string | undefined
}

export type Decision =
  /** It is not meant for the agent, and leaves no record. With `overhear`, it is kept as context for the next prompt. */
  | { readonly _tag: "Ignore"; readonly overhear: boolean }
  /** It is not meant for the agent, but its conversation is paused, and the agent is to be told of it afterwards. */
  | { readonly _tag: "Paused" }
  | ({ readonly _tag: "Refuse"; readonly sessionKey: string } & Refusal)
  /** `Access`, `Sessions` or `Routes` failed. The message is stored, and they are asked again later. */
  | { readonly _tag: "Undecided"; readonly reason: string }
  /** It takes effect in the commit that records it, so it acts at once and in order. */
  | { readonly _tag: "BuiltInCommand"; readonly sessionKey: string; readonly run: RunCommand }
  /** It runs after its commit, beside the session's queue. */
  | { readonly _tag: "HostCommand"; readonly sessionKey: string }
  /** It answers a question that a turn waits for. If another message has done so first, it becomes a turn. */
  | ({ readonly _tag: "Answer"; readonly take: TakeAnswer } & Routed)
  | ({ readonly _tag: "Turn" } & Routed)
  /** It changes the message that `versions` hold. `asNew` is what would become of it had it been sent like this. */
  | { readonly _tag: "Edit"; readonly versions: ReadonlyArray<InboxRecord>; readonly asNew: Decision }

/** `refusal` is for a message that is known to be unusable. Its sender is told so only if they are allowed in. */
export type Screen = (
  channel: OpenChannel,
  message: ChannelMessage,
  options: RecordOptions,
  refusal?: Refusal
) => Effect.Effect<Decision, StoreError>

const isBareStop = ({ body }: ChannelMessage) => /^(@\S+\s+)?stop[.!]?$/i.test(body?.text.slice(0, 200).trim() ?? "")

/** Whether the decision about a message reads what the messages just before it have stored. */
export const dependsOnEarlier = (message: ChannelMessage): boolean =>
  message.edited === true || (isRoomish(message.target) && !message.mentioned) || isBareStop(message)

const unrouted: Routed = { sessionKey: "" }

/** The reason is for operators, and so keeps the gateway's own words. */
const because = (wording: Wording, say: (wording: Wording) => string): Refusal => ({
  reason: say({}),
  notice: say(wording)
})

const overLimit = (message: ChannelMessage, limits: LimitValues, wording: Wording): Refusal | undefined => {
  const over = (word: "messageTooLong" | "tooManyFiles" | "fileTooLarge", limit: number) =>
    because(wording, (words) => phrase(words, word, { limit }))
  const { body, forwarded = [], attachments = [] } = message
  if (forwarded.reduce((length, { text }) => length + text.length, body?.text.length ?? 0) > limits.messageLength)
    return over("messageTooLong", limits.messageLength)
  if (attachments.length > limits.attachments) return over("tooManyFiles", limits.attachments)
  if (!attachments.some(({ size = 0 }) => size > limits.attachmentBytes)) return undefined
  return over("fileTooLarge", Number((limits.attachmentBytes / 2 ** 20).toPrecision(3)))
}

const emptiness = (message: ChannelMessage, wording: Wording): Refusal | undefined =>
  nothingToRead(message) === undefined ? undefined : because(wording, (words) => nothingToRead(message, words) ?? "")

export const makeScreen: Effect.Effect<
  Screen,
  never,
  State | Inbox | Outbox | Timers | Access | Sessions | Routes | ChannelIdentity
> = Effect.gen(function* () {
  const state = yield* State
  const timers = yield* Timers
  const access = yield* Access
  const routing = yield* makeRouting
  const limits = yield* Limits
  const hostCommands = yield* Commands
  const inbox = yield* Inbox
  const answering = yield* makeAnswering
  const builtIns = yield* makeBuiltInCommands
  const isHosts = (name: string) => hostCommands.some((command) => command.name === name)

  /** While bots answer each other, a person's plain "stop" is a command too. */
  const commandIn = (
    message: ChannelMessage,
    settings: ChannelSettings
  ): Effect.Effect<ParsedCommand | undefined, StoreError> => {
    if (message.body === undefined || message.sender?.isBot) return Effect.succeed(undefined)
    if (settings.allowBots && isOn(settings, "cancel") && isBareStop(message))
      return Effect.map(isExchanging(state, message), (stops) => (stops ? { name: "stop", args: "" } : undefined))
    const command = parseCommand(message.body.text, message.mentioned)
    if (command === undefined) return Effect.succeed(undefined)
    const { name, args } = command
    // The words after `/start` come from a link that the host has made, so they are the agent's to read.
    const isKnown = (isOn(settings, name) || isWelcome(message)) && !(name === "start" && args)
    return Effect.succeed(isKnown || isHosts(name) ? command : undefined)
  }

  const rules = Effect.fnUntraced(function* (channel: OpenChannel, request: AccessRequest) {
    const verdict = yield* access.admit(request)
    return { verdict, routed: verdict.kind === "admit" ? yield* routing.ofMessage(channel, request.message) : unrouted }
  })

  const askRules = <A>(ask: () => Effect.Effect<A, unknown>) =>
    Effect.either(isOurs(access.admit) && routing.isOurs() ? ask() : askHost(timers, ask))

  /** Whether `Access` would let a message be kept as context, if its channel kept any. A stranger's never is. */
  const mayBeOverheard = (message: ChannelMessage, settings: ChannelSettings) =>
    Effect.map(
      askRules(() => access.admit({ kind: "message", message, settings: { ...settings, groupHistoryLimit: 1 } })),
      (asked) => asked._tag === "Right" && asked.right.kind === "ignore" && asked.right.overhear === true
    )

  /** What becomes of a message whose sender is let in, and that is within the limits. */
  const dispatch = Effect.fnUntraced(function* (
    channel: OpenChannel,
    message: ChannelMessage,
    { sessionKey, route }: Routed,
    command: ParsedCommand | undefined
  ): Effect.fn.Return<Decision, StoreError> {
    const empty = emptiness(message, channel.settings)
    if (empty) return { _tag: "Refuse", sessionKey, ...empty }
    if (command === undefined) {
      const isIdle = inbox.lanes.isIdle(sessionKey) && !isBeingAsked(inbox.asking, message)
      const reading = yield* readAsAnswer(answering, channel, message, isIdle)
      if (reading._tag === "Unclear") return { _tag: "BuiltInCommand", sessionKey, run: onlyReply(reading.hint) }
      return reading._tag === "Answer" ? { ...reading, sessionKey, route } : { _tag: "Turn", sessionKey, route }
    }

    if (isHosts(command.name)) return { _tag: "HostCommand", sessionKey }
    const builtIn = builtInNamed(command.name)
    if (builtIn === undefined) return { _tag: "Turn", sessionKey, route }
    const run = yield* builtIns[builtIn]({ channel, message, sessionKey, args: command.args })
    return { _tag: "BuiltInCommand", sessionKey, run }
  })

  return Effect.fnUntraced(function* (channel, message, options, refusal): Effect.fn.Return<Decision, StoreError> {
    const { settings } = channel
    // The gateway's own side has asked for this turn, so it needs no permission and is never a command.
    if (options.answerAs) {
      const routed = yield* askRules(() => routing.ofTrigger(channel, message, options))
      // Whoever asked is told, and asks again.
      if (routed._tag === "Left")
        return yield* new StoreError({
          reason: "unavailable",
          message: channel.scrub(`Routes failed: ${describe(routed.left)}`)
        })
      const problem = refusal ?? overLimit(message, limits, settings)
      return problem ? { _tag: "Refuse", ...routed.right, ...problem } : { _tag: "Turn", ...routed.right }
    }

    const command = yield* commandIn(message, settings)
    const request: AccessRequest = command
      ? { kind: "command", command: command.name, message, settings }
      : { kind: "message", message, settings }
    const asked = yield* askRules(() => rules(channel, request))
    if (asked._tag === "Left")
      return { _tag: "Undecided", reason: channel.scrub(`Access, Sessions or Routes failed: ${describe(asked.left)}`) }
    const { verdict, routed } = asked.right
    const { sessionKey } = routed
    if (verdict.kind === "ignore") {
      const isHeard = !refusal && (yield* isPaused(state, message)) && (yield* mayBeOverheard(message, settings))
      return isHeard ? { _tag: "Paused" } : { _tag: "Ignore", overhear: verdict.overhear === true }
    }
    const problem = verdict.kind === "refuse" ? verdict : (refusal ?? overLimit(message, limits, settings))
    const refused: Decision | undefined = problem && { ...problem, _tag: "Refuse", sessionKey }
    if (verdict.kind === "refuse" || options.kind === "hosted") return refused ?? { _tag: "Turn", ...routed }
    if (!message.edited) return refused ?? (yield* dispatch(channel, message, routed, command))

    const versions = yield* versionsOf(state, message, sessionKey)
    if (!isNews(message, versions, timers.now())) return { _tag: "Ignore", overhear: false }
    // An edit that is refused still takes back the words that it was to replace.
    return { _tag: "Edit", versions, asNew: refused ?? (yield* dispatch(channel, message, routed, command)) }
  })
})
