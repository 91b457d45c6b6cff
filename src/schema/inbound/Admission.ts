/** The access rules that a channel's settings describe. */

import type { ChannelSettings } from "../Config.js"
import { type ChannelMessage, idsOf, isRoomish } from "../Message.js"
import { phrase } from "../Words.js"

export type Verdict =
  | { readonly kind: "admit" }
  /** Not meant for the agent. With `overhear`, it may be kept as context for the next prompt. */
  | { readonly kind: "ignore"; readonly overhear?: boolean }
  | {
      readonly kind: "refuse"
      /** It is recorded for operators. */
      readonly reason: string
      /** It is said in the chat, at most once a minute. */
      readonly notice?: string
      /** It is said in each operator's direct chat, at most once an hour. */
      readonly operatorNotice?: string
    }

export const admit: Verdict = { kind: "admit" }

export const isListed = (settings: ChannelSettings, userId: string | undefined): boolean =>
  settings.senderPolicy === "open" ||
  (userId !== undefined && (settings.allowedUsers.includes(userId) || settings.operators.includes(userId)))

/** Whether a message is for the agent at all, whoever sent it. */
export const roomVerdict = (settings: ChannelSettings, message: ChannelMessage, isCommand: boolean): Verdict => {
  const { target, sender, mentioned } = message
  if (sender?.isBot && !(settings.allowBots === "mentions" ? mentioned || !isRoomish(target) : settings.allowBots)) {
    return { kind: "ignore" }
  }
  if (!isRoomish(target)) return admit
  const { groups, groupPolicy } = settings
  const entry = [...idsOf(target), target.parentId, target.spaceId, "*"].find(
    (id) => id !== undefined && Object.hasOwn(groups, id)
  )
  if (groupPolicy === "disabled" || (groupPolicy === "allowlist" && entry === undefined)) {
    const reason = groupPolicy === "disabled" ? "groupPolicy is disabled" : `group ${target.id} is not listed in groups`
    return mentioned || isCommand ? { kind: "refuse", reason } : { kind: "ignore" }
  }
  const needsMention = groups[entry ?? "*"]?.requireMention ?? groups["*"]?.requireMention ?? true
  return mentioned || isCommand || !needsMention ? admit : { kind: "ignore", overhear: settings.groupHistoryLimit > 0 }
}

/**
 * Operators decide. With none the requester does, or for a hook's turn whoever is let in, but not where anyone at all
 * is let in.
 */
export const approverVerdict = (
  settings: ChannelSettings,
  userId: string | undefined,
  requesterId: string | undefined
): Verdict => {
  const refuse = (notice: string): Verdict => ({ kind: "refuse", reason: "not an approver", notice })
  if (settings.operators.length > 0) {
    return userId !== undefined && settings.operators.includes(userId)
      ? admit
      : refuse(phrase(settings, "onlyOperatorDecides"))
  }
  if (settings.senderPolicy === "open") return refuse(phrase(settings, "nobodyDecides"))
  return userId !== undefined && userId === (requesterId ?? userId)
    ? admit
    : refuse(phrase(settings, "onlyAskerDecides"))
}
