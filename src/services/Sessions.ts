import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ChannelSettings } from "../schema/Config.js"
import { conversationKey, personalKey } from "../schema/Keys.js"
import type { ChannelMessage } from "../schema/Message.js"
import { ours } from "./internal/host/Ours.js"

export interface SessionsService {
  /** Messages with one key share an agent session, and take turns in it. A failure is treated like one of `Access`. */
  readonly keyOf: (message: ChannelMessage, settings: ChannelSettings) => Effect.Effect<string, unknown>
}

const scopedKey = ({ channel, target, sender }: ChannelMessage, { sessionScope }: ChannelSettings): string => {
  if (sessionScope === "single") return `${channel}/~all`
  return sessionScope === "thread" ? conversationKey(channel, target) : personalKey(channel, target, sender?.id ?? "")
}

/** Which messages share an agent session. Provide your own to replace `sessionScope`. */
export class Sessions extends Context.Tag("postrider/Sessions")<Sessions, SessionsService>() {
  /** The default: each channel's `sessionScope`. */
  static readonly layer: Layer.Layer<Sessions> = Layer.succeed(Sessions, {
    keyOf: ours<SessionsService["keyOf"]>((message, settings) => Effect.succeed(scopedKey(message, settings)))
  })
}
