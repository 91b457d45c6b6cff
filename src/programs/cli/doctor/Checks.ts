/** What `doctor` examines. A check never fails: it reports what it found, and how to mend that. */

import { existsSync } from "node:fs"
import { statfs } from "node:fs/promises"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type { ChannelSettings } from "../../../schema/Config.js"
import type { DeliveryFailureKind, StoreError } from "../../../schema/Failure.js"
import { type ChannelSpec, Channels } from "../../../services/Channels.js"
import { type OpenChannel, OpenChannels } from "../../../services/internal/channels/OpenChannels.js"
import { engineLayer } from "../../../services/internal/Engine.js"
import { findDamaged } from "../../../services/internal/queue/Damage.js"
import { Limits } from "../../../services/Limits.js"
import { Ownership } from "../../../services/Ownership.js"
import { State } from "../../../services/State.js"
import type { LoadedConfig } from "../../config/Load.js"
import { stateLayer } from "../../gateway/Storage.js"
import { trialCommit } from "../../health/StoreCheck.js"
import { hasGateway } from "../../senders/Courier.js"

export interface Finding {
  readonly check: string
  readonly result: "ok" | "warning" | "failed"
  readonly detail: string
  readonly mend?: string | undefined
}

const finding =
  (result: Finding["result"]) =>
  (check: string, detail: string, mend?: string): Finding => ({ check, result, detail, mend })
export const ok = finding("ok")
export const warning = finding("warning")
export const failed = finding("failed")

const MiB = 1024 * 1024
const littleRoom = 100 * MiB

const storeMends: Partial<Record<StoreError["reason"], string>> = {
  damaged:
    "Stop the gateway and run: postrider restore <backup>. Or move the file away, and start with an empty store.",
  newer: "Upgrade Postrider to the version that last ran on this store.",
  unsafe: "Change that, and run postrider doctor again."
}

const examineFile = Effect.fnUntraced(function* (path: string) {
  const { checkFile } = yield* Effect.promise(() => import("../../../layers/state/sqlite/File.js"))
  if (existsSync(path)) yield* checkFile(path)
})

const roomBeside = (path: string) =>
  Effect.tryPromise(() => statfs(path)).pipe(
    Effect.map(({ bavail, bsize }) => bavail * bsize),
    Effect.orElseSucceed(() => Number.POSITIVE_INFINITY)
  )

/** Reads every page of a SQLite store, and proves that any store takes a commit. */
export const checkStore = (config: LoadedConfig): Effect.Effect<ReadonlyArray<Finding>> => {
  const path = config.state.type === "sqlite" ? config.state.path : undefined
  const examine = Effect.gen(function* () {
    const state = yield* State
    yield* trialCommit(state)
    const findings = [ok("store", path ? `${path}: every page is sound, and it takes writes` : "Postgres takes writes")]
    const room = path ? yield* roomBeside(path) : Number.POSITIVE_INFINITY
    if (room < littleRoom)
      findings.push(warning("store", `Only ${Math.floor(room / MiB)} MiB are free on its disk`, "Free some space."))
    for (const table of ["inbox", "outbox"] as const) {
      for (const { channel, stage, count } of yield* state[table].counts) {
        if (stage === "queued") continue
        const mend = `See why: postrider ${table} list --status ${stage}`
        findings.push(warning(table, `${count} ${stage} in ${channel}`, mend))
      }
    }
    for (const { table, id } of yield* findDamaged(state))
      findings.push(failed(table, `The record ${id} is damaged`, "See and remove it: postrider state remove-damaged"))
    return findings
  })
  const unavailable = path
    ? "Free some space on its disk, and check that this user may write to its folder. Nothing stored is lost."
    : "Check that the server runs, and the address and password in state."
  return Effect.zipRight(path ? examineFile(path) : Effect.void, Effect.provide(examine, stateLayer(config))).pipe(
    Effect.catchAll((error) =>
      Effect.succeed([
        failed("store", error.message, (error._tag === "StoreError" && storeMends[error.reason]) || unavailable)
      ])
    )
  )
}

export const channelMend = (name: string, kind: DeliveryFailureKind | undefined): string => {
  if (kind === "auth")
    return `Put working credentials in channels.${name} and reload or restart the gateway. Held messages then go out.`
  if (kind === "permission") return "Give the bot the rights that the platform's page in the docs lists."
  if (kind === "rate_limit") return "Wait a little. The gateway does so by itself."
  if (kind === "transient" || kind === "unknown")
    return `Check the network, any proxy, and the address in channels.${name}.`
  return `Check the settings in channels.${name}.`
}

const admitsNoOne = ({ senderPolicy, allowedUsers, operators }: ChannelSettings) =>
  senderPolicy === "allowlist" && allowedUsers.length + operators.length === 0

/** The credentials have worked, so a check that the platform refuses is only a warning. */
const setupFindings = (check: string, { adapter, call }: OpenChannel): Effect.Effect<ReadonlyArray<Finding>> =>
  Effect.match(
    call(() => adapter.checkSetup ?? Effect.succeed([])),
    {
      onSuccess: (found) => found.map((each) => ({ check, ...each })),
      onFailure: ({ message }) => [warning(check, `Its set-up could not be checked: ${message}`)]
    }
  )

/** Asks the platform who the credentials belong to. Nothing is posted, and no message is taken. */
export const checkChannel = (name: string, spec: ChannelSpec): Effect.Effect<ReadonlyArray<Finding>, never, State> => {
  const check = `channel ${name}`
  return Effect.gen(function* () {
    const findings: Array<Finding> = []
    for (const { channel } of (yield* OpenChannels).transports.values()) {
      const { adapter, account, call, settings } = channel
      // A second connection would compete with the gateway's for its name.
      if (adapter.capabilities.delivery?.overConnection && (yield* hasGateway))
        return [warning(check, "Not checked, since the gateway holds its connection", "See: postrider status")]
      const { id, name: title } = yield* account
      yield* call(() => adapter.probe)
      findings.push(ok(check, `Signed in as ${title === undefined ? id : `${title} (${id})`}`))
      findings.push(...(yield* setupFindings(check, channel)))
      if (admitsNoOne(settings))
        findings.push(warning(check, "Its allowlist is empty", `Add user ids to channels.${name}.allowedUsers.`))
    }
    return findings
  }).pipe(
    Effect.provide(
      Layer.provide(engineLayer, [
        Channels.layer({ [name]: spec }),
        Ownership.layerGuest,
        Limits.layer({ callTimeoutMs: 20_000 })
      ])
    ),
    Effect.catchAll((error) =>
      Effect.succeed([failed(check, error.message, channelMend(name, "kind" in error ? error.kind : undefined))])
    )
  )
}
