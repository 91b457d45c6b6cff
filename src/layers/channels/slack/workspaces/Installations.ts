/** The workspaces that have installed the app, as the gateway's store keeps them. */
import { randomUUID } from "node:crypto"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StoreError } from "../../../../schema/Failure.js"
import { segment } from "../../../../schema/Keys.js"
import { keyspace } from "../../../../services/internal/queue/Keyspace.js"
import type { Transaction } from "../../../../services/internal/queue/Transaction.js"
import type { StateService } from "../../../../services/State.js"

export interface SlackWorkspace {
  readonly teamId: string
  readonly teamName: string
  /** The name of its channel in the gateway. */
  readonly channel: string
  /** The Slack user who installed the app, or who last did so again. */
  readonly installerId: string
  readonly installedAt: number
}

const Installation = Schema.Struct({
  workspace: Schema.Struct({
    teamId: Schema.String,
    teamName: Schema.String,
    channel: Schema.String,
    installerId: Schema.String,
    installedAt: Schema.Number
  }),
  /** It changes whenever the nodes must ask for the workspace's settings again. */
  revision: Schema.String
})
export type Installation = typeof Installation.Type

const Tokens = Schema.Struct({
  accessToken: Schema.String,
  /** Only an app with token rotation has this. `claimedUntil` says that a node is trading the refresh token. */
  rotation: Schema.optional(
    Schema.Struct({
      refreshToken: Schema.String,
      expiresAt: Schema.Number,
      claimedUntil: Schema.optional(Schema.Number)
    })
  )
})
export type Tokens = typeof Tokens.Type

const installations = keyspace("installation", Installation)
export const storedTokens = keyspace("installation-tokens", Tokens, { secret: true })
/** By app. It changes with any of its installations, so that a node need read nothing else to see that none has. */
const versions = keyspace("installation-version", Schema.String)

type Stored<A> = Effect.Effect<A, StoreError>

export interface Installations {
  readonly channelOf: (teamId: string) => string
  readonly keyOf: (teamId: string) => string
  readonly version: Stored<string | undefined>
  readonly all: Stored<ReadonlyArray<Installation>>
  readonly get: (teamId: string) => Stored<SlackWorkspace | undefined>
  readonly put: (workspace: SlackWorkspace, tokens: Tokens) => Stored<void>
  /** Gives an installation a new revision. */
  readonly touch: (teamId: string) => Stored<void>
  /** Leaves a later installation in the same workspace alone. */
  readonly remove: (workspace: SlackWorkspace) => Stored<void>
}

export const makeInstallations = (state: StateService, app: string): Installations => {
  const channelOf = (teamId: string) => `${app}-${teamId}`
  const keyOf = (teamId: string) => `${segment(channelOf(teamId))}/${app}`
  const write = (tx: Transaction, workspace: SlackWorkspace) => {
    tx.write(installations, keyOf(workspace.teamId), { workspace, revision: randomUUID() })
    tx.write(versions, app, randomUUID())
  }
  return {
    channelOf,
    keyOf,
    version: state.read(versions, app),
    all: Effect.map(state.scan(installations, `${app}-`, 1_000_000), (found) =>
      found.flatMap(([key, value]) => (key.endsWith(`/${app}`) ? [value] : []))
    ),
    get: (teamId) => Effect.map(state.read(installations, keyOf(teamId)), (found) => found?.workspace),
    put: (workspace, tokens) =>
      state.transact((tx) =>
        Effect.sync(() => {
          write(tx, workspace)
          tx.write(storedTokens, keyOf(workspace.teamId), tokens)
        })
      ),
    touch: (teamId) =>
      state.transact((tx) =>
        Effect.map(tx.read(installations, keyOf(teamId)), (found) => found && write(tx, found.workspace))
      ),
    remove: ({ teamId, installedAt }) =>
      state.transact((tx) =>
        Effect.map(tx.read(installations, keyOf(teamId)), (found) => {
          if (found?.workspace.installedAt !== installedAt) return
          tx.remove(installations, keyOf(teamId))
          tx.remove(storedTokens, keyOf(teamId))
          tx.write(versions, app, randomUUID())
        })
      )
  }
}
