/** The two files beside the state by which other commands reach a running gateway: its token and its address. */
import { randomBytes } from "node:crypto"
import { chmodSync, existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import { ConfigError, describe } from "../../schema/Failure.js"
import { GatewayToken } from "../config/ConfigFile.js"
import type { LoadedConfig } from "../config/Load.js"
import { stateStem } from "../config/StateFiles.js"

type Located = Pick<LoadedConfig, "state" | "http">

/** Where the generated token is kept. */
export const tokenFile = ({ state }: Located): string => `${stateStem(state)}.token`

const addressFile = ({ state }: Located) => `${stateStem(state)}.address`

const decodeAddress = Schema.decodeSync(Schema.parseJson(Schema.Struct({ url: Schema.String, pid: Schema.Int })))

const writePrivately = (path: string, text: string) => {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
  writeFileSync(path, `${text}\n`, { mode: 0o600, flush: true })
}

/** A link never replaces a file, so nodes that start together all end up with the one whole token. */
const makeToken = (path: string) => {
  const draft = `${path}.${process.pid}`
  writePrivately(draft, randomBytes(32).toString("hex"))
  try {
    linkSync(draft, path)
  } catch {
    // Some file systems have no links.
    if (!existsSync(path)) renameSync(draft, path)
  }
  rmSync(draft, { force: true })
}

const storedToken = (path: string) => {
  const token = Schema.decodeOption(GatewayToken)(readFileSync(path, "utf8"))
  return Option.getOrThrowWith(token, () => new Error("it holds no token; remove it, and a new one is made"))
}

const inFile = <A>(path: string, use: (path: string) => A) =>
  Effect.try({ try: () => use(path), catch: (error) => new ConfigError({ message: `${path}: ${describe(error)}` }) })

/** The config's `http.token`, or else the one in the token file, which is made on first use. */
export const gatewayToken = (config: Located): Effect.Effect<Redacted.Redacted, ConfigError> =>
  config.http.token
    ? Effect.succeed(config.http.token)
    : inFile(tokenFile(config), (path) => {
        if (!existsSync(path)) makeToken(path)
        chmodSync(path, 0o600)
        return storedToken(path)
      })

/** Says where this gateway listens, for as long as the scope lasts. */
export const publishAddress = (config: Located, url: string): Effect.Effect<void, ConfigError, Scope.Scope> =>
  Effect.acquireRelease(
    inFile(addressFile(config), (path) => writePrivately(path, JSON.stringify({ url, pid: process.pid }))),
    () =>
      Effect.ignore(
        inFile(addressFile(config), (path) => {
          if (decodeAddress(readFileSync(path, "utf8")).pid === process.pid) rmSync(path)
        })
      )
  )

/** The gateway that runs on this state and this machine. Undefined if there is none. */
export const runningGateway = (
  config: Located
): Effect.Effect<{ readonly url: string; readonly pid: number; readonly token: Redacted.Redacted } | undefined> =>
  Effect.try(() => {
    const { url, pid } = decodeAddress(readFileSync(addressFile(config), "utf8"))
    // A killed gateway leaves its file behind, and whatever has its port now must not be given the token.
    process.kill(pid, 0)
    return { url, pid, token: config.http.token ?? storedToken(tokenFile(config)) }
  }).pipe(Effect.orElseSucceed(() => undefined))
