import * as HttpServerResponse from "@effect/platform/HttpServerResponse"
import * as Effect from "effect/Effect"
import * as Mailbox from "effect/Mailbox"
import * as Stream from "effect/Stream"
import { Lifecycle } from "../../../services/Lifecycle.js"
import { refuse } from "../Problem.js"

const mostReaders = 32
const mostUnread = 2000

/**
 * Makes the handler of `/api/events`. A reader that falls behind gets `overflow` and the end of its stream, so it
 * never misses events unknowingly. The agent's text is left out.
 */
export const makeEventStream: Effect.Effect<
  Effect.Effect<HttpServerResponse.HttpServerResponse>,
  never,
  Lifecycle
> = Effect.map(Lifecycle, (lifecycle) => {
  let readers = 0

  const frames = Effect.gen(function* () {
    yield* Effect.acquireRelease(
      Effect.sync(() => readers++),
      () => Effect.sync(() => readers--)
    )
    const unread = yield* Mailbox.make<string>({ capacity: mostUnread, strategy: "dropping" })
    const publish = (name: string, event: object) =>
      unread.unsafeOffer(`event: ${name}\ndata: ${JSON.stringify(event)}\n\n`) ? undefined : unread.end
    unread.unsafeOffer(": connected\n\n")
    yield* lifecycle.listen({
      name: "A reader of /api/events",
      onReceive: (event) => publish("receive", event),
      textChunks: false,
      onTaskLifecycle: (event) => publish("task", event),
      onDelivery: (event) => publish("delivery", event),
      onChannel: (event) => publish("channel", event)
    })
    yield* Effect.forkScoped(Effect.interruptible(Effect.forever(Effect.delay(unread.offer(":\n\n"), "15 seconds"))))
    return Stream.concat(Mailbox.toStream(unread), Stream.make("event: overflow\ndata: {}\n\n"))
  })

  return Effect.sync(() =>
    readers >= mostReaders
      ? refuse("unavailable", `At most ${mostReaders} clients read events at once`)
      : HttpServerResponse.stream(Stream.encodeText(Stream.unwrapScoped(frames)), {
          contentType: "text/event-stream",
          headers: { "x-accel-buffering": "no" }
        })
  )
})
