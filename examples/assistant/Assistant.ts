/** A host's own parts. They name no platform, store or model, so tests and production share them. */
import { LanguageModel } from "@effect/ai"
import { Effect, Metric, Option, Stream } from "effect"
import { Agent, Lifecycle, type OutboundMessage, Send } from "postrider"

/** Streams the model's text, which the chat shows as a preview until the answer is complete. */
export const agent = Agent.fromStream(({ text }) =>
  LanguageModel.streamText({ prompt: text }).pipe(
    Stream.filterMap((part) => (part.type === "text-delta" ? Option.some(part.delta) : Option.none()))
  )
)

export const answered = Metric.counter("assistant_answers")

export const listener = Lifecycle.listener({
  onTaskLifecycle: ({ type }) => (type === "completed" ? Metric.increment(answered) : Effect.void)
})

/** Sends a message, and says what became of it. None of these three needs the caller to send it again. */
export const announce = (message: OutboundMessage) =>
  Send.send(message, { maxWait: "10 seconds" }).pipe(
    Effect.as("delivered"),
    Effect.catchTags({
      auth: () => Effect.succeed("held until the token works"),
      rate_limit: () => Effect.succeed("queued behind a rate limit"),
      unknown_after_send: ({ intentId }) => Effect.succeed(`may have arrived; see ${intentId}`)
    })
  )
