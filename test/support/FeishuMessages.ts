/** The fake Feishu's messages: their cards, their reactions, and how the API shows them. */
import type { FakeReply, FakeRequest } from "./FakeServer.js"

export const feishuError = (code: number, status = 400, headers: Record<string, string> = {}) =>
  ({ kind: "answer", status, headers, json: { code, msg: "refused" } }) as const
export const ok = (data: object = {}): FakeReply => ({ json: { code: 0, msg: "success", data } })

interface Element {
  tag: string
  element_id?: string
  content?: string
  text?: { content: string }
  behaviors?: Array<{ value: object }>
}
interface Card {
  schema: string
  config: { update_multi?: boolean; streaming_mode?: boolean }
  body: { elements: Array<Element> }
}
export interface Entity {
  card: Card
  sequence: number
  isSent?: boolean
}
interface Said {
  type: string
  content: string
  mention?: boolean
}
export interface FeishuMessage {
  message_id: string
  chat_id: string
  create_time: string
  root_id?: string
  parent_id?: string
  thread_id?: string
  deleted: boolean
  /** The bot's. */
  entity?: Entity
  bytes?: Uint8Array
  reactions?: Array<string>
  /** A person's. */
  said?: Said
  /** The messages in a bundle of forwards. */
  inside?: Array<Said>
}

const tablesIn = ({ content = "" }: Element) => {
  const outsideCode = content.split(/^```.*$/m).filter((_, index) => index % 2 === 0)
  return outsideCode.join("").match(/^\|\s*:?-+/gm)?.length ?? 0
}

export const isCard = ({ schema, body }: Card) =>
  schema === "2.0" && body.elements.every((each) => (each.content ?? each.text) && tablesIn(each) <= 3)

/** What stands in for a card, unless its raw content is asked for. */
export const upgrade = JSON.stringify({ elements: [[{ tag: "text", text: "请升级至最新版本客户端，以查看内容" }]] })

export const itemOf = (message: FeishuMessage, ids: { userId: string; appId: string }, isRaw = false) => {
  const { said, entity, message_id, chat_id, create_time, deleted } = message
  const { type = "interactive", content = JSON.stringify(entity?.card ?? {}) } = said ?? {}
  const card = isRaw ? JSON.stringify({ json_card: content }) : upgrade
  return {
    message_id,
    chat_id,
    create_time,
    deleted,
    msg_type: type,
    sender: said ? { id: ids.userId, sender_type: "user" } : { id: ids.appId, sender_type: "app" },
    body: { content: type === "interactive" ? card : content },
    mentions: said?.mention ? [{ key: "@_user_1", id: ids.appId, id_type: "app_id", name: "Rider" }] : undefined
  }
}

/** The bot's reactions. The person has put each of the same ones on too, and the bot may not remove those. */
export const reactions = (message: FeishuMessage, appId: string, request: FakeRequest): FakeReply => {
  const { reactions: ours = [] } = message
  if (request.method === "POST") {
    const type = request.json<{ reaction_type: { emoji_type: string } }>().reaction_type.emoji_type
    if (!["GLANCE", "THUMBSUP", "OneSecond"].includes(type)) return feishuError(231001)
    message.reactions = [...new Set([...ours, type])]
    return ok({ reaction_id: `app-${type}` })
  }
  if (request.method === "GET") {
    const type = request.query.get("reaction_type") ?? ""
    const by = (operator_type: string, operator_id: string) => ({
      reaction_id: `${operator_type}-${type}`,
      operator: { operator_type, operator_id }
    })
    return ok({ items: [by("user", "ou_mei"), ...(ours.includes(type) ? [by("app", appId)] : [])] })
  }
  message.reactions = ours.filter((type) => !request.path.endsWith(`/app-${type}`))
  return message.reactions.length < ours.length ? ok() : feishuError(231007)
}
