/** The commands that every gateway has, and that take effect in the commit that records them. */
import * as Effect from "effect/Effect"
import type { BuiltInName } from "../../../schema/Command.js"
import type { Access } from "../../Access.js"
import type { ChannelIdentity } from "../../ChannelIdentity.js"
import { State } from "../../State.js"
import { answerCommand } from "../questions/AnswerCommands.js"
import { makeAnswering } from "../questions/Answering.js"
import type { Inbox } from "../receive/Inbox.js"
import type { Timers } from "../runtime/Timers.js"
import type { Outbox } from "../send/Outbox.js"
import type { BuiltInCommand } from "./Invocation.js"
import { makePauseCommands } from "./Pausing.js"
import { reminderCommands } from "./ReminderCommands.js"
import { makeReports } from "./Reports.js"
import { makeTurnCommands } from "./TurnCommands.js"

export const makeBuiltInCommands: Effect.Effect<
  Readonly<Record<BuiltInName, BuiltInCommand>>,
  never,
  State | Inbox | Outbox | Timers | Access | ChannelIdentity
> = Effect.gen(function* () {
  const state = yield* State
  const answering = yield* makeAnswering
  return {
    ...(yield* makeTurnCommands),
    ...(yield* makeReports),
    ...reminderCommands,
    ...(yield* makePauseCommands),
    approve: answerCommand(state, answering, "approve"),
    deny: answerCommand(state, answering, "deny"),
    answer: answerCommand(state, answering, "answer")
  }
})
