import * as Effect from "effect/Effect"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { type ChannelDefinition, ConfigError, defineChannel, Secret } from "../../../channel-message.js"
import { type AdapterOptions, makeAdapter } from "./Adapter.js"
import { fixedToken, slackApi } from "./Api.js"
import { eventsApi, socketMode } from "./Inbound.js"
import { about, commonFields } from "./Settings.js"

export { type SlackManifestOptions, slackManifest } from "./Manifest.js"
export type { SlackWorkspace } from "./workspaces/Installations.js"
export type { SlackWorkspaceSettings, SlackWorkspacesOptions } from "./workspaces/Options.js"
export { SlackWorkspaces, type SlackWorkspacesService } from "./workspaces/SlackWorkspaces.js"

const Config = Schema.Struct({
  botToken: Secret,
  /** For Socket Mode. Give this or `signingSecret`. */
  appToken: Schema.optional(Secret),
  /** For the Events API, at `/webhooks/<channel>`. */
  signingSecret: Schema.optional(Secret),
  ...commonFields
})

/** One Slack workspace, over Socket Mode or the Events API. */
export const slack: ChannelDefinition<typeof Config.Encoded> = defineChannel({
  type: "slack",
  about,
  config: Config,
  make: ({ botToken, appToken, signingSecret, replyInThread, apiRoot }, host) => {
    const over = (transport: AdapterOptions["transport"]) =>
      Effect.sync(() => makeAdapter(host, { apiRoot, replyInThread, token: fixedToken(botToken), transport }))
    if (appToken && !signingSecret)
      return over((history) => socketMode(slackApi(host.http, apiRoot, fixedToken(appToken)), history))
    if (signingSecret && !appToken) return over((history) => eventsApi(Redacted.value(signingSecret), history))
    const message = `channels.${host.name}: give either appToken (Socket Mode) or signingSecret (the Events API)`
    return new ConfigError({ message })
  }
})

export default slack
