/** What is known of one open session, which outlives its turns. Every `session/update` is read here. */
import { setTimeout as delay, setImmediate as nextLoop } from "node:timers/promises"
import type * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import type { AgentCommand } from "../../../schema/SessionInfo.js"
import type { Output } from "./Heard.js"
import { type Content, Offers, type SessionUpdate } from "./Incoming.js"
import { type Meter, makeMeter } from "./Meter.js"
import type { Work } from "./Work.js"

export type Setting = "model" | "mode"

export interface SessionState {
  readonly id: string
  /** The key that it serves. It has none until it has been opened and set up. */
  key?: string | undefined
  /** What the agent is doing in it. */
  work?: Work | undefined
  /** Until this process has prompted it, what it says may be a replay of its history. */
  wasPrompted?: boolean
  requestFollowUp?: Effect.Effect<void> | undefined
  /** The model and the mode that it was last asked to have. The agent may have changed them since. */
  readonly requested: { [S in Setting]?: string | undefined }
  /** Those that it had before it was asked for any. */
  readonly defaults: { [S in Setting]?: string | undefined }
  modes?: Offers["modes"]
  models?: Offers["models"]
  configOptions?: Offers["configOptions"]
  /** Undefined until the agent has listed them, which it may do some time after the session opens, or never. */
  commands?: ReadonlyArray<AgentCommand> | undefined
  /** How full its context is. */
  context?: { readonly used: number; readonly size: number } | undefined
  readonly meter: Meter
  /** How many pieces of conversation have come, replayed ones included. */
  pieces: number
}

export const newSession = (id: string): SessionState => ({
  id,
  pieces: 0,
  meter: makeMeter(),
  requested: {},
  defaults: {}
})

/** Gemini CLI tells of a change of mode in a message. */
const modeIn = (content: Content) =>
  content.type === "text" && content.text.startsWith("[")
    ? /^\[MODE_UPDATE\] (\w+)$/.exec(content.text)?.[1]
    : undefined

const decodeOffers = Schema.decodeUnknownOption(Offers)

/** Codex writes its model's error as a message, and ends the turn as usual. Only this tells it from an answer. */
const isCodexFailure = Schema.is(
  Schema.Struct({ codex: Schema.Struct({ threadStatus: Schema.Struct({ type: Schema.Literal("systemError") }) }) })
)

/** Takes in an answer that may say what the session can be set to. */
export const applyOffers = (session: SessionState, answer: unknown): void => {
  Object.assign(session, Option.getOrUndefined(decodeOffers(answer)))
}

/** An agent may have its mode both as a mode and as a config option, and tell of a change in only one. */
export const setCurrentMode = (session: SessionState, currentModeId: string): void => {
  session.modes &&= { ...session.modes, currentModeId }
  session.configOptions = session.configOptions?.map((option) =>
    option.category === "mode" ? { ...option, currentValue: currentModeId } : option
  )
}

/** Changes the session's state by one update, and returns what there is in it to pass on. */
export const applyUpdate = (session: SessionState, update: SessionUpdate): Output | undefined => {
  switch (update.sessionUpdate) {
    case "agent_message_chunk": {
      const mode = modeIn(update.content)
      if (mode !== undefined) {
        setCurrentMode(session, mode)
        return undefined
      }
      session.pieces += 1
      return { type: "content", content: update.content, messageId: update.messageId ?? undefined }
    }
    case "tool_call":
    case "tool_call_update":
      session.pieces += 1
      return { type: "tool_call", update, isNew: update.sessionUpdate === "tool_call" }
    case "user_message_chunk":
    case "agent_thought_chunk":
      session.pieces += 1
      return undefined
    case "notice":
      return { type: "notice", notice: update }
    case "compaction_update":
      if (update.status === "completed") return { type: "compacted" }
      return update.status === "failed"
        ? { type: "notice", notice: { severity: "error", title: "Compaction failed", description: update.error } }
        : undefined
    case "available_commands_update":
      session.commands = update.availableCommands
      return undefined
    case "current_mode_update":
      setCurrentMode(session, update.currentModeId)
      return undefined
    case "config_option_update":
      session.configOptions = update.configOptions
      return undefined
    case "usage_update":
      session.context = { used: update.used, size: update.size }
      if (update.cost) session.meter.setCost(update.cost)
      return undefined
    case "plan":
      return { type: "plan", entries: update.entries }
    case "session_info_update":
      return isCodexFailure(update._meta) ? { type: "failed" } : undefined
  }
}

const maxQuietRounds = 40

/**
 * Waits until no conversation has come for `ms`, though not for ever. Some agents answer a request before they have
 * written all that belongs to it. This is about their pipes, so it goes by real time and not by `Clock`.
 */
export const untilQuiet = async (session: SessionState, ms: number): Promise<void> => {
  for (let round = 0; round < maxQuietRounds; round++) {
    const before = session.pieces
    await delay(ms)
    // On a busy machine the timer is due before the pipe has been read.
    await nextLoop()
    if (session.pieces === before) return
  }
}
