import type { ChannelDefinition } from "./sdk/Definition.js"

/** The built-in platforms, by the `type` that the config gives them. Each loads when it is first named. */
export const builtInChannels: Readonly<Record<string, () => Promise<{ readonly default: ChannelDefinition }>>> = {
  irc: () => import("./irc/index.js"),
  matrix: () => import("./matrix/index.js"),
  telegram: () => import("./telegram/index.js")
}
