/** Asks `Access` whether someone is let in, at a time when they have not just written. */
import * as Effect from "effect/Effect"
import type { ChannelSettings } from "../../../schema/Config.js"
import type { Verdict } from "../../../schema/inbound/Admission.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import { Access } from "../../Access.js"
import { askHost } from "../host/HostCode.js"
import { Timers } from "../runtime/Timers.js"

/** Only the sender and the room are in question, so the message counts as one that mentions the agent. */
export type Recheck = (
  settings: ChannelSettings,
  message: Omit<ChannelMessage, "direction">,
  command?: string
) => Effect.Effect<Verdict, unknown>

export const makeRecheck: Effect.Effect<Recheck, never, Access | Timers> = Effect.zipWith(
  Access,
  Timers,
  (access, timers) => (settings, given, command) => {
    const message = { ...given, direction: "inbound", mentioned: true } as const
    const about = command === undefined ? ({ kind: "message" } as const) : ({ kind: "command", command } as const)
    return askHost(timers, () => access.admit({ ...about, message, settings, isRecheck: true }))
  }
)
