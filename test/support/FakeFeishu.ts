/** Feishu's messages, files and CardKit, for one app. */
import { randomUUID } from "node:crypto"
import type { FakeReply, FakeRequest } from "./FakeServer.js"
import { FeishuEvents } from "./FeishuEvents.js"
import {
  type Entity,
  type FeishuMessage,
  feishuError,
  isCard,
  itemOf,
  ok,
  reactions,
  upgrade
} from "./FeishuMessages.js"

export { feishuError }

type Body = Record<string, string> & { sequence: number; reply_in_thread?: boolean; card: { data: string } }

export class FakeFeishu extends FeishuEvents {
  readonly appId = "cli_a1b2c3d4e5f60718"
  appSecret = "the-feishu-app-secret"
  readonly botId = "ou_bot"
  readonly userId = "ou_mei"
  /** The app lacks the scope for a group's history. */
  hidesGroupHistory = false
  scopes = ["im:message", "im:message.p2p_msg:readonly", "im:message.group_at_msg:readonly", "im:chat:readonly"]
  /** The group begins with a thread. Direct chats are those whose id starts with `oc_direct`. */
  readonly messages: Array<FeishuMessage> = [
    { message_id: "om_root", chat_id: "oc_group", create_time: "1", thread_id: "omt_1", deleted: false }
  ]
  readonly cards = new Map<string, Entity>()
  private readonly sent = new Map<string, FakeReply>()
  private readonly files = new Map<string, Uint8Array>()

  get settings() {
    const webhook = this.callWebhook && { webhook: { encryptKey: this.encryptKey } }
    return { appId: this.appId, appSecret: this.appSecret, apiRoot: this.url, ...webhook }
  }

  /** The bot's messages in a chat, or in one of its threads. */
  visible(chatId: string, rootId?: string) {
    return this.messages
      .filter((each) => each.chat_id === chatId && (each.thread_id && each.root_id) === rootId)
      .filter(({ deleted, entity, bytes }) => !deleted && (entity ?? bytes))
      .map(({ message_id, parent_id, entity, bytes }) => {
        const [first, ...buttons] = entity?.card.body.elements ?? []
        return {
          id: message_id,
          text: first?.content ?? first?.text?.content ?? "",
          replyToId: parent_id,
          files: bytes && [{ bytes }],
          buttons: buttons.map((button) => button.text!.content),
          pingsCrowd: /(?<!\\)<at id=all>/.test(first?.content ?? ""),
          streaming: entity?.card.config.streaming_mode
        }
      })
  }

  async say(chatId: string, text: string, more: { mention?: boolean; rootId?: string; picture?: Uint8Array } = {}) {
    const { mention = false, rootId, picture } = more
    const image_key = `img_${randomUUID()}`
    if (picture) this.files.set(image_key, picture)
    const post = { title: "", content: [[{ tag: "text", text }], [{ tag: "img", image_key }]] }
    const content = picture ? post : { text: mention ? `@_user_1 ${text}` : text }
    const thread = rootId ? { root_id: rootId, parent_id: rootId, thread_id: "omt_1" } : {}
    return this.send(chatId, picture ? "post" : "text", content, thread, mention)
  }

  /** The person sends a message of any type. */
  async send(chatId: string, type: string, shown: object, place: Partial<FeishuMessage> = {}, mention = false) {
    const content = type === "merge_forward" ? "Merged and Forwarded Message" : JSON.stringify(shown)
    const {
      said: _,
      deleted: __,
      inside: ___,
      ...fields
    } = this.add(chatId, { ...place, said: { type, content, mention } })
    const mentions = mention ? [{ key: "@_user_1", id: { open_id: this.botId }, name: "Rider" }] : undefined
    const chat_type = chatId.startsWith("oc_direct") ? "p2p" : "group"
    await this.push("im.message.receive_v1", {
      sender: { sender_id: { open_id: this.userId }, sender_type: "user" },
      message: {
        ...fields,
        chat_type,
        message_type: type,
        content: type === "interactive" ? upgrade : content,
        mentions
      }
    })
    return fields.message_id
  }

  press(messageId: string, label: string, chatId = this.find(messageId)?.chat_id) {
    const button = this.find(messageId)?.entity?.card.body.elements.find(({ text }) => text?.content === label)
    return this.push("card.action.trigger", {
      operator: { open_id: this.userId },
      action: { tag: "button", value: button?.behaviors?.[0]?.value },
      context: { open_message_id: messageId, open_chat_id: chatId }
    })
  }

  find(id: string | undefined) {
    return this.messages.find(({ message_id }) => message_id === id)
  }

  private add(chat_id: string, fields: Partial<FeishuMessage>) {
    const message = {
      message_id: `om_${randomUUID()}`,
      chat_id,
      create_time: String(Date.now()),
      deleted: false,
      ...fields
    }
    this.messages.push(message)
    return message
  }

  protected override async handle(request: FakeRequest): Promise<FakeReply> {
    const { method, query } = request
    const body =
      request.headers["content-type"]?.includes("json") && request.body.length > 0 ? request.json<Body>() : ({} as Body)
    const ids: Array<string> = []
    const route = `${method} ${request.path.replace("/open-apis", "").replace(/\b(om|card|img)_[\w-]+/g, (id) => `:${ids.push(id)}`)}`

    if (route === "POST /callback/ws/endpoint") {
      if (body.AppID !== this.appId || body.AppSecret !== this.appSecret) return feishuError(514, 200)
      const ClientConfig = { PingInterval: 90, ReconnectCount: -1, ReconnectInterval: 90, ReconnectNonce: 25 }
      return ok({ URL: `${this.wsUrl}/ws/v2?device_id=1&service_id=7&ticket=ticket`, ClientConfig })
    }
    if (route === "POST /auth/v3/tenant_access_token/internal") {
      if (body.app_id !== this.appId || body.app_secret !== this.appSecret) return feishuError(10014, 200)
      return { json: { code: 0, tenant_access_token: this.issueToken("t-"), expire: 7200 } }
    }
    if (!this.acceptsToken(request.headers.authorization)) return feishuError(99991663)
    if (route === "POST /im/v1/images" || route === "POST /im/v1/files") return this.upload(request)
    if (request.body.length > 30 * 1024) return feishuError(230025)
    if (route.includes("/cardkit/")) return this.cardKit(route, this.cards.get(ids[0] ?? ""), body)

    const message = this.find(ids[0])
    if (ids[0] && (message?.deleted ?? true)) return feishuError(230011)
    if (route.includes("/reactions")) return reactions(message!, this.appId, request)
    switch (route) {
      case "GET /application/v6/scopes":
        return ok({ scopes: this.scopes.map((scope_name) => ({ scope_name, grant_status: 1, scope_type: "tenant" })) })
      case "GET /im/v1/chats/oc_group":
      case "GET /im/v1/chats/oc_topics":
        if (!this.scopes.includes("im:chat:readonly")) return feishuError(99991672)
        return ok({ chat_mode: route.endsWith("topics") ? "topic" : "group", group_message_type: "chat" })
      case "GET /im/v1/messages/:1": {
        const isRaw = query.get("card_msg_content_type") === "raw_card_content"
        const inside = message!.inside?.map((said) => ({ ...message!, message_id: "om_inner", said })) ?? []
        const forwards = inside.map((each) => ({ ...itemOf(each, this), upper_message_id: message!.message_id }))
        return ok({ items: [itemOf(message!, this, isRaw), ...forwards] })
      }
      case "GET /bot/v3/info":
        return { json: { code: 0, bot: { activate_status: 2, app_name: "Rider", open_id: this.botId } } }
      case "GET /im/v1/messages":
        return this.history(query)
      case "GET /im/v1/messages/:1/resources/:2":
        return query.get("type") === "image" ? { body: this.files.get(ids[1]!) } : feishuError(234001)
      case "POST /im/v1/messages":
        if (query.get("receive_id_type") === "open_id" && body.receive_id === this.userId)
          return this.post("oc_direct", body)
        if (query.get("receive_id_type") !== "chat_id") return feishuError(230001)
        return /^oc_(direct|group)/.test(body.receive_id!) ? this.post(body.receive_id!, body) : feishuError(230002)
      case "POST /im/v1/messages/:1/reply": {
        const { chat_id, message_id, root_id = message_id, thread_id } = message!
        const thread = thread_id ?? (body.reply_in_thread ? `omt_${root_id}` : undefined)
        return this.post(chat_id, body, { parent_id: message_id, root_id, thread_id: thread })
      }
      case "PATCH /im/v1/messages/:1": {
        const { entity } = message!
        if (!entity?.card.config.update_multi || entity.isSent || !isCard(JSON.parse(body.content!)))
          return feishuError(230001)
        entity.card = JSON.parse(body.content!)
        return ok()
      }
      case "DELETE /im/v1/messages/:1":
        message!.deleted = true
        return ok()
      default:
        return { status: 404, body: "404 page not found" }
    }
  }

  private post(
    chatId: string,
    { msg_type, content = "", uuid = randomUUID() }: Body,
    place: Partial<FeishuMessage> = {}
  ) {
    if (uuid.length > 50) return feishuError(230001)
    const earlier = this.sent.get(uuid)
    if (earlier) return earlier
    const given = JSON.parse(content)
    const bytes = this.files.get(given[`${msg_type}_key`])
    const entity = given.type === "card" ? this.cards.get(given.data.card_id) : { card: given, sequence: 0 }
    if (!bytes && (msg_type !== "interactive" || !entity || entity.isSent || !isCard(entity.card)))
      return feishuError(230099)
    if (given.type === "card") entity!.isSent = true
    const reply = ok({ message_id: this.add(chatId, { ...place, ...(bytes ? { bytes } : { entity }) }).message_id })
    this.sent.set(uuid, reply)
    return reply
  }

  private cardKit(route: string, entity: Entity | undefined, body: Body): FakeReply {
    if (route === "POST /cardkit/v1/cards") {
      if (body.type !== "card_json" || !isCard(JSON.parse(body.data!))) return feishuError(200220)
      const card_id = `card_${randomUUID()}`
      this.cards.set(card_id, { card: JSON.parse(body.data!), sequence: 1 })
      return ok({ card_id })
    }
    if (entity === undefined) return feishuError(200740)
    if (body.sequence !== (body.sequence | 0) || body.sequence <= entity.sequence) return feishuError(300317, 200)
    const { config } = entity.card
    const element = entity.card.body.elements.find(
      ({ element_id }) => route === `PUT /cardkit/v1/cards/:1/elements/${element_id}/content`
    )
    if (route === "PUT /cardkit/v1/cards/:1") entity.card = JSON.parse(body.card.data)
    else if (route === "PATCH /cardkit/v1/cards/:1/settings") Object.assign(config, JSON.parse(body.settings!).config)
    else if (element && config.streaming_mode) element.content = body.content
    else return feishuError(element ? 300309 : 300313, 200)
    entity.sequence = body.sequence
    return ok()
  }

  private history(query: URLSearchParams): FakeReply {
    const chatId = query.get("container_id")
    if (query.get("container_id_type") !== "chat" || Number(query.get("page_size")) > 50) return feishuError(230001)
    if (this.hidesGroupHistory && chatId === "oc_group") return feishuError(230027)
    const items = this.messages
      .filter(
        ({ chat_id, create_time }) =>
          chat_id === chatId && Number(create_time) >= Number(query.get("start_time")) * 1000
      )
      .filter(({ thread_id, root_id }) => !(thread_id && root_id))
      .map((message) => itemOf(message, this))
    if (query.get("sort_type") === "ByCreateTimeDesc") items.reverse()
    return ok({ items: items.slice(0, Number(query.get("page_size") ?? 20)) })
  }

  private async upload(request: FakeRequest): Promise<FakeReply> {
    const form = await request.form()
    const type = request.path.endsWith("images") ? "image" : "file"
    const file = form.get(type)
    if (!(file instanceof Blob) || !form.has(`${type}_type`) || (type === "file" && !form.has("file_name")))
      return feishuError(234001)
    const key = `${type}_${randomUUID()}`
    this.files.set(key, Buffer.from(await file.arrayBuffer()))
    return ok({ [`${type}_key`]: key })
  }
}
