import { randomBytes } from "node:crypto"

import { isatty } from "node:tty"
import * as Clock from "effect/Clock"
import * as Console from "effect/Console"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Redacted from "effect/Redacted"
import type { ConfigError, StoreError } from "../../schema/Failure.js"
import type { Reloaded } from "../../schema/Reload.js"
import { KnownSecrets } from "../../services/internal/secrets/KnownSecrets.js"
import { Ownership } from "../../services/Ownership.js"
import { Receive } from "../../services/Receive.js"
import { type LoadedConfig, loadConfig } from "../config/Load.js"
import { gatewayLayer } from "../gateway/Gateway.js"
import { stopKeptAgents } from "../gateway/Keepers.js"
import { stderrLogger } from "../gateway/Logging.js"
import { makeReload } from "../gateway/Reload.js"
import { Reloading } from "../http/api/Reloading.js"
import { gatewayToken, publishAddress, tokenFile } from "../http/GatewayFiles.js"
import { serveHttp } from "../http/Server.js"
import { withConsole } from "../http/WithConsole.js"
import type { ConfigSource } from "./Options.js"

export interface ServeOptions {
  readonly config?: ConfigSource | undefined
  readonly agent?: string | undefined
  readonly verbose?: boolean | undefined
}

const loginMinutes = 15

// A terminal's output may be recorded too, so even there the link holds a code that works once, and not the token.
const newLogin = Effect.map(Clock.currentTimeMillis, (now) => ({
  code: Redacted.make(randomBytes(16).toString("hex")),
  expiresAt: now + loginMinutes * 60_000
}))

const openConsole = Effect.fnUntraced(function* (loaded: LoadedConfig, token: Redacted.Redacted, reload: Reload) {
  const login = process.stdout.isTTY ? yield* newLogin : undefined
  const url = yield* Effect.provideService(serveHttp(loaded.http, { token, login }), Reloading, { reload })
  yield* publishAddress(loaded, url)
  // The server stays open during the drain, since an approval may come by a webhook or from the console.
  yield* Effect.addFinalizer(() => Effect.flatMap(Receive, ({ drain }) => drain))
  const link = login && `#login=${Redacted.value(login.code)}  (signs you in once, within ${loginMinutes} minutes)`
  const kept = loaded.http.token ? "http.token in the config" : tokenFile(loaded)
  yield* Console.log(`Console: ${url}/${link ?? ""}\nToken:   see ${kept}`)
})

type Reload = Effect.Effect<Reloaded, ConfigError>

/** A terminal that closes sends SIGHUP too, and that still ends the gateway. */
const reloadOnHangUp = Effect.fnUntraced(function* (reload: Reload) {
  const run = yield* FiberSet.makeRuntime()
  const hasLostTerminal = () => process.stderr.isTTY && !isatty(2)
  const onHangUp = () => (hasLostTerminal() ? process.kill(process.pid, "SIGINT") : run(Effect.ignore(reload)))
  yield* Effect.acquireRelease(
    Effect.sync(() => process.on("SIGHUP", onHangUp)),
    () => Effect.sync(() => process.off("SIGHUP", onHangUp))
  )
})

/** Runs the gateway and its console. It ends only by interruption or failure. */
export const serve: (options: ServeOptions) => Effect.Effect<never, ConfigError | StoreError> = Effect.fnUntraced(
  function* (options) {
    const source = { ...options.config, agentCommand: options.agent }
    const written = yield* loadConfig(source)
    const token = yield* gatewayToken(written)
    // A secret stays hidden after a reload has replaced it, since it may still be valid.
    const secrets = new KnownSecrets()
    const served = (config: LoadedConfig) => {
      const whole = withConsole(config, token, secrets.forLogs.scrub)
      secrets.add(whole.secrets)
      return whole
    }
    const loaded = served(written)
    // A file that has gone is a mistake, and no config with every default.
    const loadAgain = Effect.map(loadConfig({ ...source, file: written.file }), served)
    let wasInterrupted = false
    // Only the gateway that has the store may stop its agents, so this listens once it has started.
    const watchCtrlC = Effect.sync(() => process.once("SIGINT", () => (wasInterrupted = true)))
    return yield* watchCtrlC.pipe(
      Effect.zipRight(makeReload(loaded, loadAgain)),
      Effect.tap(reloadOnHangUp),
      Effect.flatMap((reload) => openConsole(loaded, token, reload)),
      Effect.zipRight(Effect.flatMap(Ownership, ({ lost }) => lost)),
      Effect.scoped,
      Effect.provide(gatewayLayer(loaded, options.verbose ? "info" : "none")),
      Effect.ensuring(Effect.when(stopKeptAgents(loaded.state), () => wasInterrupted)),
      Effect.provide(stderrLogger(secrets.forLogs.scrub))
    )
  }
)
