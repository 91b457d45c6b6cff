import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type InboxRecord, InboxStatus } from "../../schema/Inbox.js"
import { Ownership } from "../../services/Ownership.js"
import { Receive } from "../../services/Receive.js"
import { Send } from "../../services/Send.js"
import { State } from "../../services/State.js"
import { retryRecord } from "../inspection/Retry.js"
import { findRecords } from "../inspection/Search.js"
import { recordStory } from "../inspection/Story.js"
import { recordSummaryWithDelivery } from "../inspection/Summaries.js"
import { withGuest } from "./Options.js"
import { changeEach, listCommand, type Records, selection, showCommand } from "./Records.js"

const records: Records<InboxRecord> = {
  table: "inbox",
  reader: (state) => state.inbox,
  statuses: InboxStatus.literals,
  find: findRecords,
  summary: recordSummaryWithDelivery,
  platformIds: ({ message }) => [message.id],
  story: recordStory
}

const retry = Command.make("retry", selection, (options) =>
  withGuest(
    options,
    Effect.provide(
      Effect.flatMap(Effect.all([State, Receive, Send]), (services) =>
        changeEach(records, options, "retried", retryRecord(...services))
      ),
      Layer.provide(Layer.provideMerge(Receive.layer, Send.layer), Ownership.layerGuest)
    )
  )
).pipe(
  Command.withDescription(
    "Give failed or cancelled messages to the agent again, or send an answer that did not get out."
  )
)

export const inbox = Command.make("inbox").pipe(
  Command.withDescription("What people have said to the agent, and what came of it."),
  Command.withSubcommands([listCommand(records), showCommand(records), retry])
)
