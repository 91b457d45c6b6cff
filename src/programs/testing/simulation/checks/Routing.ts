/** What holds while routes change. */
import type { Check } from "./Evidence.js"

export const keepsItsAgent: Check = function* (history) {
  const agentsOfSessions = new Map<string, string | undefined>()
  for (const { prompt, agent } of history.of("run")) {
    const { turnId, sessionId, parts } = prompt
    if (agentsOfSessions.has(sessionId) && agentsOfSessions.get(sessionId) !== agent)
      yield `The session ${sessionId} was used by two agents`
    agentsOfSessions.set(sessionId, agent)

    for (const { id } of parts.messages) {
      const stored = history.of("inbox").find(({ record }) => record.message.id === id && record.kind === "message")
      // A message that came twice at once was routed twice, and either may have been stored.
      const routes = history
        .of("routed")
        .filter(({ messageId, index }) => messageId === id && index < (stored?.index ?? 0))
      if (routes.length > 0 && !routes.some((route) => route.agent === agent))
        yield `${id} reached another agent in ${turnId} than it was routed to`
    }
  }
}
