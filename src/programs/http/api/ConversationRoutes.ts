/** The routes by which an operator pauses a conversation, or exports or erases someone's data. */
import * as HttpApiBuilder from "@effect/platform/HttpApiBuilder"
import * as Effect from "effect/Effect"
import type { ConfigError, StoreError } from "../../../schema/Failure.js"
import { Channels } from "../../../services/Channels.js"
import { Conversations } from "../../../services/Conversations.js"
import { problem, storeProblem } from "../Problem.js"
import { GatewayApi } from "./Api.js"

const orProblem = Effect.mapError((error: ConfigError | StoreError) =>
  error._tag === "StoreError" ? storeProblem(error) : problem("invalid_payload", error.message)
)

const changed = Effect.map((changed: boolean) => ({ changed }))

export const conversationRoutes = HttpApiBuilder.group(GatewayApi, "conversations", (routes) =>
  Effect.zipWith(Conversations, Channels, (conversations, { current }) =>
    routes
      .handle("paused", () => Effect.map(orProblem(conversations.paused), (items) => ({ items })))
      .handle("pause", ({ payload }) =>
        current.has(payload.channel)
          ? changed(orProblem(conversations.pause(payload)))
          : Effect.fail(problem("not_found", `No channel is named ${payload.channel}`))
      )
      .handle("unpause", ({ payload }) => changed(orProblem(conversations.unpause(payload))))
      .handle("export", ({ payload }) => orProblem(conversations.export(payload)))
      // It goes on to its end even if the client leaves.
      .handle("erase", ({ payload }) => Effect.uninterruptible(orProblem(conversations.erase(payload))))
  )
)
