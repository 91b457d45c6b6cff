import { Effect } from "effect"
import type { HttpRequest } from "../../../src/channel-message.js"
import { Http } from "../../../src/services/Http.js"
import * as UndiciHttp from "../../../src/services/internal/http/UndiciHttp.js"

/** Opens an adapter whose requests have the deadline that `deadlineOf` gives, or else the long default one. */
export const withDeadlines = <A, E, R>(
  open: Effect.Effect<A, E, R>,
  deadlineOf: (request: HttpRequest) => number | undefined
) =>
  Effect.flatMap(UndiciHttp.make, (client) =>
    Effect.provideService(open, Http, {
      ...client,
      request: (one) => client.request({ ...one, timeoutMs: deadlineOf(one) })
    })
  )
