import * as Command from "@effect/cli/Command"
import * as Clock from "effect/Clock"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { type DurableSendIntent, IntentStatus, postedIds } from "../../schema/Intent.js"
import { purge } from "../../services/internal/send/Housekeeping.js"
import { Ownership } from "../../services/Ownership.js"
import { Send } from "../../services/Send.js"
import { State } from "../../services/State.js"
import { findIntents } from "../inspection/Search.js"
import { intentStory } from "../inspection/Story.js"
import { intentSummary } from "../inspection/Summaries.js"
import { config, flag, json, timeSpan, withGuest, withStore } from "./Options.js"
import { print, withProgress } from "./Output.js"
import { changeEach, listCommand, type Records, selection, showCommand } from "./Records.js"

const intents: Records<DurableSendIntent> = {
  table: "outbox",
  reader: (state) => state.outbox,
  statuses: [...IntentStatus.literals, "parked"],
  find: findIntents,
  summary: (_, intent) =>
    Effect.succeed({ ...intentSummary(intent), status: intent.parked ? "parked" : intent.status }),
  platformIds: postedIds,
  story: intentStory
}

const asGuest = Effect.provide(Layer.provide(Send.layer, Ownership.layerGuest))

const retry = Command.make("retry", selection, (options) =>
  withGuest(options, asGuest(changeEach(intents, options, "retried", Send.retry)))
).pipe(Command.withDescription("Try failed, parked or waiting messages again. Parts that arrived are not repeated."))

const cancel = Command.make("cancel", selection, (options) =>
  withGuest(options, asGuest(changeEach(intents, options, "cancelled", Send.cancel)))
).pipe(Command.withDescription("Give up on messages that are not yet sent."))

const purging = {
  config,
  json,
  age: timeSpan("older-than", 'Only what last changed this long ago, such as "2 days".'),
  failed: flag("failed", "Remove failed messages too.")
}

const purgeCommand = Command.make("purge", purging, (options) =>
  withStore(
    options,
    Effect.gen(function* () {
      const state = yield* State
      const before = (yield* Clock.currentTimeMillis) - Duration.toMillis(options.age)
      const clear = (stage: "done" | "failed") =>
        withProgress(() => "Removing")(purge(state, "outbox", stage, before, Number.POSITIVE_INFINITY))
      const removed = { finished: yield* clear("done"), failed: options.failed ? yield* clear("failed") : 0 }
      yield* print(options.json, removed, ({ finished, failed }) => `Removed ${finished} finished, ${failed} failed.`)
    })
  )
).pipe(Command.withDescription("Remove old sent and cancelled messages, and so forget their idempotency keys."))

export const outbox = Command.make("outbox").pipe(
  Command.withDescription("What the gateway has sent, or is to send."),
  Command.withSubcommands([listCommand(intents), showCommand(intents), retry, cancel, purgeCommand])
)
