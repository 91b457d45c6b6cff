import { randomBytes } from "node:crypto"

import * as Clock from "effect/Clock"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import type { ConfigError, StoreError } from "../../schema/Failure.js"
import { Ownership } from "../../services/Ownership.js"
import { Receive } from "../../services/Receive.js"
import { type LoadedConfig, loadConfig } from "../config/Load.js"
import { gatewayLayer } from "../gateway/Gateway.js"
import { stopKeptAgents } from "../gateway/Keepers.js"
import { stderrLogger } from "../gateway/Logging.js"
import { gatewayToken, publishAddress, tokenFile } from "../http/GatewayFiles.js"
import { serveHttp } from "../http/Server.js"
import { withConsole } from "../http/WithConsole.js"

export interface ServeOptions {
  readonly config?: string | undefined
  readonly agent?: string | undefined
  readonly verbose?: boolean | undefined
}

const loginMinutes = 15

// A terminal's output may be recorded too, so even there the link holds a code that works once, and not the token.
const newLogin = Effect.map(Clock.currentTimeMillis, (now) => ({
  code: Redacted.make(randomBytes(16).toString("hex")),
  expiresAt: now + loginMinutes * 60_000
}))

const openConsole = Effect.fnUntraced(function* (loaded: LoadedConfig, token: Redacted.Redacted) {
  const login = process.stdout.isTTY ? yield* newLogin : undefined
  const url = yield* serveHttp(loaded.http, { token, login })
  yield* publishAddress(loaded, url)
  // The server stays open during the drain, since an approval may come by a webhook or from the console.
  yield* Effect.addFinalizer(() => Effect.flatMap(Receive, ({ drain }) => drain))
  const link = login && `#login=${Redacted.value(login.code)}  (signs you in once, within ${loginMinutes} minutes)`
  const kept = loaded.http.token ? "http.token in the config" : tokenFile(loaded)
  yield* Console.log(`Console: ${url}/${link ?? ""}\nToken:   see ${kept}`)
})

/** Runs the gateway and its console. It ends only by interruption or failure. */
export const serve: (options: ServeOptions) => Effect.Effect<never, ConfigError | StoreError> = Effect.fnUntraced(
  function* (options) {
    const written = yield* loadConfig({ file: options.config, agentCommand: options.agent })
    const token = yield* gatewayToken(written)
    const loaded = withConsole(written, token)
    let wasInterrupted = false
    // Only the gateway that has the store may stop its agents, so this listens once it has started.
    const watchCtrlC = Effect.sync(() => process.once("SIGINT", () => (wasInterrupted = true)))
    return yield* watchCtrlC.pipe(
      Effect.zipRight(openConsole(loaded, token)),
      Effect.zipRight(Effect.flatMap(Ownership, ({ lost }) => lost)),
      Effect.scoped,
      Effect.provide(gatewayLayer(loaded, options.verbose ? "info" : "none")),
      Effect.ensuring(Effect.when(stopKeptAgents(loaded.state), () => wasInterrupted)),
      Effect.provide(stderrLogger(loaded.secrets))
    )
  }
)
