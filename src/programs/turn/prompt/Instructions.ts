/** Which instructions a session has yet to be given. A channel's and a route's each come again when they have changed. */
import { hash } from "node:crypto"
import type { StoredSession } from "../../../services/internal/conversations/StoredSessions.js"

export interface Instructions {
  readonly text: string
  /** The session, once its agent has had them. */
  readonly given: (session: StoredSession) => StoredSession
}

const digestOf = (text: string | undefined) => (text ? hash("sha256", text, "base64url").slice(0, 16) : undefined)

/** `session` is undefined if the agent's session is new. */
export const dueInstructions = (
  ofChannel: string | undefined,
  ofRoute: string | undefined,
  session: StoredSession | undefined
): Instructions | undefined => {
  if (!ofChannel && !ofRoute) return undefined
  const [channel, route] = [digestOf(ofChannel), digestOf(ofRoute)]
  // A session of store format 1 only says that it has had its channel's.
  const before = session?.instructedBy ?? { channel: session?.instructed ? channel : undefined }
  const text = [channel !== before.channel && ofChannel, route !== before.route && ofRoute?.trim()]
    .filter(Boolean)
    .join("\n\n")
  const instructedBy = { channel: channel ?? before.channel, route: route ?? before.route }
  return text === "" ? undefined : { text, given: (stored) => ({ ...stored, instructedBy }) }
}
