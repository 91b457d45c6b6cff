import type * as HttpServerRequest from "@effect/platform/HttpServerRequest"
import type * as Effect from "effect/Effect"
import type * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { BaseUrl, type ChannelSettingsInput, Secret, withDefault } from "../../../../schema/Config.js"
import { commonFields } from "../Settings.js"
import type { SlackWorkspace } from "./Installations.js"

/** The settings of one workspace's channel. */
export type SlackWorkspaceSettings = ChannelSettingsInput & { readonly replyInThread?: boolean }

export interface SlackWorkspacesOptions<R = never> {
  /** This and the two secrets are on the app's Basic Information page. */
  readonly clientId: string
  readonly clientSecret: string | Redacted.Redacted
  readonly signingSecret: string | Redacted.Redacted
  /** An app-level token with `authorizations:read`. With it, every installed workspace hears a channel that they share. */
  readonly appToken?: string | Redacted.Redacted
  /** The public address at which you mount `SlackWorkspaces.app`. */
  readonly appUrl: string
  /**
   * Whether this workspace may use your agent. Anyone who has the install link can get this far. The request is that
   * of the installer's browser, so you can read your own session from it.
   */
  readonly allowInstall: (
    workspace: SlackWorkspace,
    request: HttpServerRequest.HttpServerRequest
  ) => Effect.Effect<boolean, unknown, R>
  /** Each node asks when it starts, and after an install or a `reload`. By default only the installer is let in. */
  readonly settings?: (workspace: SlackWorkspace) => Effect.Effect<SlackWorkspaceSettings, unknown, R>
  /** Runs before a workspace is removed, and perhaps twice. If it fails, the workspace stays until Slack's event comes again. */
  readonly onUninstall?: (workspace: SlackWorkspace) => Effect.Effect<unknown, unknown, R>
  /** Where the browser goes after an install. By default it is shown a line of text. */
  readonly successUrl?: string
  /** A workspace's channel is named `<name>-<teamId>`. `slack` if absent. */
  readonly name?: string
  /** As in `slackManifest`. */
  readonly agent?: boolean
  readonly apiRoot?: string
}

/** The options that are plain values. */
export const App = Schema.Struct({
  clientId: Schema.NonEmptyString,
  clientSecret: Secret,
  signingSecret: Secret,
  appToken: Schema.optional(Secret),
  appUrl: BaseUrl,
  successUrl: Schema.optional(Schema.String),
  name: withDefault(Schema.String.pipe(Schema.pattern(/^[\w.-]{1,40}$/)), "slack"),
  agent: withDefault(Schema.Boolean, true),
  apiRoot: commonFields.apiRoot
})
export type App = typeof App.Type
