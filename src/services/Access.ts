import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ChannelSettings } from "../schema/Config.js"
import { approverVerdict, isListed, roomVerdict, type Verdict } from "../schema/inbound/Admission.js"
import { type ChannelMessage, isRoomish, type MessageActor } from "../schema/Message.js"
import { oneLine } from "../schema/text/Plain.js"
import { phrase, type Wording } from "../schema/Words.js"
import { ours } from "./internal/host/Ours.js"
import { pairingOf } from "./internal/receive/Pairing.js"
import { Limits, sharedLimits } from "./Limits.js"
import { State } from "./State.js"

export type AccessRequest = {
  readonly message: ChannelMessage
  readonly settings: ChannelSettings
  /** Nobody has just written, as when a reminder is due or the settings have changed, so no pairing code is given. */
  readonly isRecheck?: boolean
} & (
  | { readonly kind: "message" }
  | { readonly kind: "command"; readonly command: string }
  /**
   * Whether the sender may approve what `requesterId` has asked for. They have been let in already. It also decides who
   * may change the agent's mode, use its own commands, and stop a hook's turn.
   */
  | { readonly kind: "approval"; readonly requesterId: string | undefined }
)

export interface AccessService {
  /** If this fails or takes ten seconds, the message is stored and asked about again. It is neither admitted nor dropped. */
  readonly admit: (request: AccessRequest) => Effect.Effect<Verdict, unknown>
}

type Refused = Extract<Verdict, { readonly kind: "refuse" }> & { readonly notice: string }

const askedToPair = (wording: Wording, { id, name }: MessageActor, code: string): Refused => ({
  kind: "refuse",
  reason: "the sender is not paired",
  notice: phrase(wording, "pairingCode", { code }),
  // The name is the stranger's own choice, so it stays inside quotation marks.
  operatorNotice: phrase(wording, "pairingRequest", {
    name: JSON.stringify(oneLine(name ?? "Someone").slice(0, 40)),
    id,
    code
  })
})

const noRoomToPair = (wording: Wording): Refused => ({
  kind: "refuse",
  reason: "too many pairing requests are open",
  notice: phrase(wording, "noRoomToPair"),
  operatorNotice: phrase(wording, "tooManyPairingRequests")
})

const fromSettings = Effect.gen(function* () {
  const pairing = pairingOf(yield* State)
  const limits = yield* Limits
  // Strangers who write at the same moment must not all find the same last place free.
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const judgeUnlisted = Effect.fnUntraced(function* (request: AccessRequest, room: Verdict) {
    const { message, settings } = request
    const { sender, channel } = message
    const pairs = settings.senderPolicy === "pairing" && sender !== undefined
    if (pairs && (yield* pairing.isPaired(channel, sender.id))) return room
    if (room.kind === "ignore") return { kind: "ignore" } satisfies Verdict
    // Everyone in a room sees an approval's buttons, so a stranger who presses one is told why nothing happens.
    if (request.kind === "command" && /^(approve|deny|answer)$/.test(request.command) && isRoomish(message.target))
      return {
        kind: "refuse",
        reason: "not an approver",
        notice: phrase(settings, "strangerCannotDecide")
      } satisfies Verdict
    const wantsCode = pairs && !sender.isBot && !request.isRecheck
    if (!wantsCode) return { kind: "refuse", reason: "the sender is not in allowedUsers" } satisfies Verdict
    const code = yield* oneAtATime(pairing.request(message, sender, limits.pairingRequests))
    const { notice, ...verdict } = code === undefined ? noRoomToPair(settings) : askedToPair(settings, sender, code)
    return isRoomish(message.target) ? verdict : { ...verdict, notice }
  })

  const admit: AccessService["admit"] = (request) => {
    const { message, settings } = request
    if (request.kind === "approval")
      return Effect.succeed(approverVerdict(settings, message.sender?.id, request.requesterId))
    const room = roomVerdict(settings, message, request.kind === "command")
    const matters = room.kind === "admit" || (room.kind === "ignore" && room.overhear)
    return !matters || isListed(settings, message.sender?.id) ? Effect.succeed(room) : judgeUnlisted(request, room)
  }
  return { admit: ours(admit) }
})

/** Who may start a turn, give a command, or decide an approval. Provide your own, or one that wraps `Access.layer`. */
export class Access extends Context.Tag("postrider/Access")<Access, AccessService>() {
  /** The default: the rules of each channel's settings. */
  static readonly layer: Layer.Layer<Access, never, State> = Layer.provide(
    Layer.effect(Access, fromSettings),
    sharedLimits
  )
}
