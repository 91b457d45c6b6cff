import type { ChannelDefinition } from "./sdk/Definition.js"

/** The built-in platforms, by the `type` that the config gives them. Each loads when it is first named. */
export const builtInChannels: Readonly<Record<string, () => Promise<{ readonly default: ChannelDefinition }>>> = {
  dingtalk: () => import("./dingtalk/index.js"),
  discord: () => import("./discord/index.js"),
  feishu: () => import("./feishu/index.js"),
  "google-chat": () => import("./google-chat/index.js"),
  imessage: () => import("./imessage/index.js"),
  irc: () => import("./irc/index.js"),
  line: () => import("./line/index.js"),
  matrix: () => import("./matrix/index.js"),
  mattermost: () => import("./mattermost/index.js"),
  "nextcloud-talk": () => import("./nextcloud-talk/index.js"),
  nostr: () => import("./nostr/index.js"),
  qq: () => import("./qq/index.js"),
  signal: () => import("./signal/index.js"),
  slack: () => import("./slack/index.js"),
  "synology-chat": () => import("./synology-chat/index.js"),
  teams: () => import("./teams/index.js"),
  telegram: () => import("./telegram/index.js"),
  terminal: () => import("./terminal/index.js"),
  tlon: () => import("./tlon/index.js"),
  twitch: () => import("./twitch/index.js"),
  wechat: () => import("./wechat/index.js"),
  whatsapp: () => import("./whatsapp/index.js"),
  zalo: () => import("./zalo/index.js"),
  "zalo-personal": () => import("./zalo-personal/index.js")
}
