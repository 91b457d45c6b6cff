/** Asks `Sessions` and `Routes` where a message that is let in belongs. */
import * as Effect from "effect/Effect"
import type { RecordOptions } from "../../../schema/Inbox.js"
import { isTriggersSession } from "../../../schema/Keys.js"
import type { ChannelMessage } from "../../../schema/Message.js"
import { agentIn, type Route, type RouteNote, sessionKeyOf } from "../../../schema/Route.js"
import { Agents } from "../../Agents.js"
import { ChannelIdentity } from "../../ChannelIdentity.js"
import { Routes } from "../../Routes.js"
import { Sessions } from "../../Sessions.js"
import type { OpenChannel } from "../channels/OpenChannels.js"
import { isOurs } from "../host/Ours.js"

/** What a record keeps of its route. */
export interface Routed {
  readonly sessionKey: string
  readonly route?: RouteNote | undefined
}

export interface Routing {
  /** For a message that someone has sent. */
  readonly ofMessage: (channel: OpenChannel, message: ChannelMessage) => Effect.Effect<Routed, unknown>
  /** For a turn that the gateway's own side has asked for. */
  readonly ofTrigger: (
    channel: OpenChannel,
    message: ChannelMessage,
    options: RecordOptions
  ) => Effect.Effect<Routed, unknown>
  /** No code of the host's is involved, so nothing can hang. */
  readonly isOurs: () => boolean
}

export const makeRouting: Effect.Effect<Routing, never, Sessions | Routes | ChannelIdentity> = Effect.gen(function* () {
  const sessions = yield* Sessions
  const routes = yield* Routes
  const agents = yield* Agents
  const identities = yield* ChannelIdentity

  const routed = ({ name, scrub }: OpenChannel, message: ChannelMessage, sessionKey: string, route: Route): Routed => {
    const { instructions, person } = route
    const { namespace } = identities.of(name).memoryScope
    return {
      sessionKey: sessionKeyOf(route, message, { sessionKey, namespace, hasOwnAgent: agents.isChannelsOwn(name) }),
      route: instructions || person ? { instructions: instructions && scrub(instructions), person } : undefined
    }
  }

  const ofMessage: Routing["ofMessage"] = (channel, message) =>
    Effect.flatMap(sessions.keyOf(message, channel.settings), (sessionKey: unknown) =>
      typeof sessionKey === "string"
        ? Effect.map(routes.routeOf(message), (route) => routed(channel, message, sessionKey, route))
        : Effect.fail("The session's key is no text")
    )

  const ofTrigger: Routing["ofTrigger"] = (channel, message, { sessionKey = "", agent }) => {
    const hasOwnSession = agent !== undefined || (isTriggersSession(sessionKey) && agentIn(sessionKey) === undefined)
    if (hasOwnSession)
      return Effect.map(routes.routeOf(message), (route) => {
        const chosen = agent === undefined || agent === route.agent ? route : { agent }
        return routed(channel, message, sessionKey, { ...chosen, person: undefined })
      })
    // Work that reports back to a session goes to the agent that has that session.
    if (message.sender === undefined) return Effect.succeed({ sessionKey })
    // Work on a person's behalf, such as a reminder, reaches only the agent that their own message would reach now.
    return Effect.map(ofMessage(channel, message), (theirs) =>
      agentIn(theirs.sessionKey) === agentIn(sessionKey) ? { ...theirs, sessionKey } : theirs
    )
  }

  return { ofMessage, ofTrigger, isOurs: () => isOurs(sessions.keyOf) && isOurs(routes.routeOf) } satisfies Routing
})
