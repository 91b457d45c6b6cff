import * as Redacted from "effect/Redacted"
import { paneUser, webWith } from "../../layers/channels/web/index.js"
import type { LoadedConfig } from "../config/Load.js"

/** Slow enough to kill the process in the middle of an answer. */
const newcomersAgent = { type: "echo", delayMs: 8000, gradual: true } as const

const freeName = (taken: object, count = 1): string => {
  const name = count === 1 ? "console" : `console-${count}`
  return Object.hasOwn(taken, name) ? freeName(taken, count + 1) : name
}

/** The config that `serve` runs: with the chat pane among its channels, and the token among its secrets. */
export const withConsole = (
  config: LoadedConfig,
  token: Redacted.Redacted,
  scrub: (text: string) => string
): LoadedConfig => {
  const secrets = [...config.secrets, Redacted.value(token)]
  const pane = webWith(scrub)({
    token: Redacted.value(token),
    senderPolicy: "allowlist",
    operators: [paneUser]
  })
  return {
    ...config,
    secrets,
    channels: { ...config.channels, [freeName(config.channels)]: pane },
    agent: config.file === undefined && config.agent.type === "echo" ? newcomersAgent : config.agent
  }
}
