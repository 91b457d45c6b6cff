import * as Command from "@effect/cli/Command"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type InboxRecord, InboxStatus } from "../../schema/Inbox.js"
import { Ownership } from "../../services/Ownership.js"
import { Receive } from "../../services/Receive.js"
import { recordStory, recordSummary } from "../http/Story.js"
import { withGuest } from "./Options.js"
import { changeEach, listCommand, type Records, selection, showCommand } from "./Records.js"

const records: Records<InboxRecord> = {
  table: "inbox",
  reader: (state) => state.inbox,
  statuses: InboxStatus.literals,
  summary: recordSummary,
  platformIds: ({ message }) => [message.id],
  story: recordStory
}

const retry = Command.make("retry", selection, (options) =>
  withGuest(
    options,
    Effect.provide(
      Effect.flatMap(Receive, (receive) => changeEach(records, options, "retried", receive.retry)),
      Layer.provide(Receive.layer, Ownership.layerGuest)
    )
  )
).pipe(Command.withDescription("Give failed or cancelled messages to the agent again."))

export const inbox = Command.make("inbox").pipe(
  Command.withDescription("What people have said to the agent, and what came of it."),
  Command.withSubcommands([listCommand(records), showCommand(records), retry])
)
