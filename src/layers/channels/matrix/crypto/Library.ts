import type * as Wasm from "@matrix-org/matrix-sdk-crypto-wasm"
import * as Effect from "effect/Effect"
import { ChannelError, type ConfigError, describe, optionalDependency } from "../../../../channel-message.js"

/** Matrix's own crypto library. The other files import only its types, so that nothing loads it but this. */
export type Library = typeof Wasm

export const loadLibrary: Effect.Effect<Library, ConfigError> = optionalDependency(
  { name: "@matrix-org/matrix-sdk-crypto-wasm", range: "^18.9.0" },
  async () => {
    const library = await import("@matrix-org/matrix-sdk-crypto-wasm")
    await library.initAsync()
    return library
  }
)

/** The library posts nothing by itself, so whatever it throws leaves nothing in doubt. */
export const callLibrary = <A>(call: () => Promise<A>): Effect.Effect<A, ChannelError> =>
  Effect.tryPromise({
    try: call,
    catch: (error) => new ChannelError({ kind: "transient", message: `Matrix encryption failed: ${describe(error)}` })
  })
