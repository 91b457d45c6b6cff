/** How a command calls the HTTP API of the gateway that runs beside it. */
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { type ConfigError, describe, type StoreError } from "../../schema/Failure.js"
import type { LoadedConfig } from "../config/Load.js"
import { runningGateway } from "../http/GatewayFiles.js"

/** Why a gateway that holds the store may have left no address here. */
export const whyNoAddress = "it is still starting, runs on another machine, or is a `postrider chat`"

/** A gateway must be seen and stopped even when its store cannot be opened. Without such a gateway, the error stands. */
export const whileGatewayRuns = (
  loaded: LoadedConfig,
  error: StoreError | ConfigError
): Effect.Effect<void, StoreError | ConfigError> =>
  Effect.flatMap(runningGateway(loaded), (found) => (found ? Effect.void : Effect.fail(error)))

const Refusal = Schema.Struct({ message: Schema.String })

/** With a `body`, the call is a POST. It fails with the gateway's own words, or with why there were none. */
export const callGateway = <A, I>(
  { url, token }: { readonly url: string; readonly token: Redacted.Redacted },
  path: string,
  result: Schema.Schema<A, I>,
  body?: object,
  timeoutMs = 10_000
): Effect.Effect<A, string> =>
  Effect.flatten(
    Effect.tryPromise({
      try: async (): Promise<Effect.Effect<A, string>> => {
        const response = await fetch(new URL(path, url), {
          ...(body && { method: "POST", body: JSON.stringify(body) }),
          headers: { authorization: `Bearer ${Redacted.value(token)}` },
          signal: AbortSignal.timeout(timeoutMs)
        })
        const json: unknown = await response.json()
        return response.ok
          ? Effect.succeed(Schema.decodeUnknownSync(result)(json))
          : Effect.fail(Schema.decodeUnknownSync(Refusal)(json).message)
      },
      catch: (error) => `it does not answer at ${url} (${describe(error)})`
    })
  )
