const kinds = ["channels", "groups", "im", "mpim"]

/** Each scope that the adapter uses, with what goes missing without it. */
export const scopes: Readonly<Record<string, string>> = {
  "chat:write": "answering",
  "app_mentions:read": "the mention that invites the bot to a channel",
  commands: "the slash command",
  "files:read": "reading files",
  "files:write": "sending files",
  "im:write": "opening a direct chat",
  "reactions:read": "hearing reactions",
  "reactions:write": "reacting",
  "users:read": "people's names",
  ...Object.fromEntries(
    kinds.flatMap((kind) => [
      [`${kind}:history`, "hearing messages"],
      [`${kind}:read`, "catching up after downtime"]
    ])
  )
}

/** The scopes to ask for. */
export const scopesFor = (agent: boolean): ReadonlyArray<string> => [
  ...Object.keys(scopes),
  ...(agent ? ["assistant:write"] : [])
]

const events = [
  "app_mention",
  ...kinds.map((kind) => `message.${kind}`),
  "reaction_added",
  "reaction_removed",
  "channel_left",
  "group_left",
  "channel_id_changed"
]

export interface SlackManifestOptions {
  readonly name?: string
  /** The slash command, `/postrider` if absent. */
  readonly command?: string
  /** Declares the app as an agent, which gives it Slack's status line and Stop button. True if absent. */
  readonly agent?: boolean
  /** The public address of `/webhooks/<channel>`, for the Events API. With no address, the app uses Socket Mode. */
  readonly requestUrl?: string
  /** For an app that many workspaces install: the public address at which `SlackWorkspaces.app` is mounted. */
  readonly appUrl?: string
  /** With `appUrl`: makes tokens expire after twelve hours. Slack cannot turn this off again. */
  readonly tokenRotation?: boolean
}

/** The manifest of a Slack app with all that the adapter needs. */
export const slackManifest = (options: SlackManifestOptions = {}): object => {
  const { name = "Postrider", command = "/postrider", agent = true } = options
  const appUrl = options.appUrl?.replace(/\/+$/, "")
  const url = appUrl ? `${appUrl}/events` : options.requestUrl
  const address = url && { request_url: url }
  return {
    display_information: { name },
    features: {
      bot_user: { display_name: name, always_online: true },
      app_home: { messages_tab_enabled: true, messages_tab_read_only_enabled: false },
      ...(agent && { agent_view: { agent_description: "Answers your messages" } }),
      slash_commands: [{ command, description: "Give the agent a command", usage_hint: "help", ...(url && { url }) }]
    },
    oauth_config: { scopes: { bot: scopesFor(agent) }, ...(appUrl && { redirect_urls: [`${appUrl}/oauth`] }) },
    settings: {
      event_subscriptions: {
        ...address,
        bot_events: [...events, ...(agent ? ["agent_session_stopped"] : []), ...(appUrl ? ["app_uninstalled"] : [])]
      },
      interactivity: { is_enabled: true, ...address },
      socket_mode_enabled: url === undefined,
      ...(appUrl && { token_rotation_enabled: options.tokenRotation ?? false })
    }
  }
}
