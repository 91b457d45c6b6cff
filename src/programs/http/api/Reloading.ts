import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { ConfigError } from "../../../schema/Failure.js"
import type { Reloaded } from "../../../schema/Reload.js"

/** What `POST /api/reload` runs. */
export class Reloading extends Context.Reference<Reloading>()("postrider/Reloading", {
  defaultValue: (): { readonly reload: Effect.Effect<Reloaded, ConfigError> } => ({
    reload: Effect.fail(
      new ConfigError({ message: "This gateway runs inside a host, and has no config file to read." })
    )
  })
}) {}
