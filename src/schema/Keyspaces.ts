/** Every family of small values in the store, and whose its entries are. Exporting and erasing go by this list. */

export type KeyspaceOwner =
  /** It holds no words and no names. Any ids in it are the gateway's own, or expire soon. */
  | "nobody"
  /** A channel needs it in order to work, so it is erased only once the channel is gone. The key begins with its name. */
  | "connection"
  /** The key begins with `chatKey`. */
  | "chat"
  /** The key begins with the channel, a slash and the `segment` of a person's id. */
  | "person"
  /** The key is a session's. */
  | "session"
  /** The key is a `conversationKey`, a space and a session's key. */
  | "session_in_chat"
  /** Its key does not say whose it is, so it has a rule of its own in `forgetting/EntryRules.ts`. */
  | "mixed"

export const keyspaceOwners = {
  account: "connection",
  adapter: "mixed",
  addressed: "chat",
  agenda: "mixed",
  "agenda-clock": "nobody",
  "agenda-due": "nobody",
  "agent-commands": "connection",
  alert: "connection",
  asked: "chat",
  bots: "chat",
  "chat-event": "nobody",
  commands: "chat",
  cursor: "connection",
  direct: "person",
  doctor: "nobody",
  expired: "chat",
  file_link: "mixed",
  file_link_token: "nobody",
  hold: "nobody",
  // These keys begin with an app's name and not a channel's. Uninstalling removes them.
  installation: "nobody",
  "installation-tokens": "nobody",
  "installation-version": "nobody",
  "kept-lane": "nobody",
  "moved-from": "connection",
  "moved-to": "connection",
  notified: "chat",
  "open-question": "chat",
  "operators-notified": "nobody",
  origin: "nobody",
  paired: "person",
  pairing: "person",
  "pairing-chat": "person",
  "past-sessions": "session",
  paused: "chat",
  presence: "nobody",
  question: "mixed",
  recent: "mixed",
  "reminder-key": "nobody",
  restore: "nobody",
  schedule: "nobody",
  "schedule-cancelled": "nobody",
  seen: "session_in_chat",
  session: "session",
  "session-status": "session",
  "session-usage": "session",
  "shard-holder": "nobody",
  "shared-file": "nobody",
  "thread-root": "session_in_chat",
  usage: "person",
  wake: "nobody"
} as const satisfies Record<string, KeyspaceOwner>

/** A new keyspace does not compile until it is added to `keyspaceOwners`, in `schema/Keyspaces.ts`. */
export type KeyspaceName = keyof typeof keyspaceOwners

export type MixedKeyspace = {
  [Name in KeyspaceName]: (typeof keyspaceOwners)[Name] extends "mixed" ? Name : never
}[KeyspaceName]
