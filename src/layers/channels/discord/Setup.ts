/** What `doctor` can learn about the application from Discord. */
import type { SetupFinding } from "../../../channel-message.js"
import type { Application } from "./Payloads.js"

/** The Message Content intent, for a verified application and for a small one. */
const mayReadContent = (1 << 18) | (1 << 19)

/** View Channels, Send Messages, Add Reactions, Attach Files, Read Message History, and making and writing in threads. */
const permissions = [10, 11, 6, 15, 16, 35, 38].reduce((sum, bit) => sum + 2 ** bit, 0)

export const findingsOf = (application: Application, asksForContent: boolean): ReadonlyArray<SetupFinding> => {
  const { id, flags = 0, approximate_guild_count, interactions_endpoint_url } = application
  const findings: Array<SetupFinding> = []
  if (!(flags & mayReadContent))
    findings.push({
      result: asksForContent ? "failed" : "warning",
      detail: asksForContent
        ? "These settings need the Message Content intent, which is off"
        : "The Message Content intent is off, so in a server the bot cannot read what a question replies to",
      mend: "Turn it on under Privileged Gateway Intents, on the Bot page of the Developer Portal"
    })
  if (interactions_endpoint_url)
    findings.push({
      result: "warning",
      detail:
        "The application has an Interactions Endpoint URL, so buttons and slash commands do not reach the gateway",
      mend: "Clear it under General Information in the Developer Portal"
    })
  if (approximate_guild_count === 0)
    findings.push({
      result: "warning",
      detail: "The bot is in no server, so nobody can write to it",
      mend: `Invite it: https://discord.com/oauth2/authorize?client_id=${id}&scope=bot&permissions=${permissions}`
    })
  return findings
}
