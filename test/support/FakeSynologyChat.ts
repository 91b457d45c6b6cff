/** Synology Chat's `SYNO.Chat.External`: one bot, and one channel with both webhooks. */
import type { WebhookCall } from "postrider/testing"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

interface Payload {
  text?: string
  file_url?: string
  user_ids?: Array<unknown>
  attachments?: Array<{ callback_id: string; actions: Array<Record<"type" | "name" | "text" | "value", string>> }>
}

export const synologyError = (code: number, errors: string): FakeReply => ({
  json: { error: { code, errors }, success: false }
})

export class FakeSynologyChat extends FakeServer {
  token = "BotTokenBotToken0123"
  incoming = "IncomingToken0123456"
  readonly outgoing = "OutgoingToken0123456"
  readonly posts: Array<Payload & { id: number; to: string; text: string }> = []
  callWebhook: (call: WebhookCall) => Promise<unknown> = async () => {}
  private lastId = 25_769_804_000

  get settings() {
    return { url: this.url, token: this.token, webhooks: { 12: { incoming: this.incoming, outgoing: this.outgoing } } }
  }

  /** User 5 writes to the bot, or in channel 12. */
  say(text: string, inChannel = false) {
    const trigger: Record<string, string> = text.startsWith("helper") ? { trigger_word: "helper" } : {}
    const place = inChannel ? { token: this.outgoing, channel_id: "12", channel_name: "ops", ...trigger } : {}
    const post = { user_id: "5", username: "ada", post_id: String(++this.lastId), timestamp: String(Date.now()), text }
    return this.form({ token: this.token, ...post, ...place })
  }

  press(postId: number, label: string) {
    const { callback_id, actions } = this.posts.find(({ id }) => id === postId)!.attachments![0]!
    const pressed = actions.filter(({ text }) => text === label)
    const user = { user_id: 5, username: "ada" }
    return this.form({
      payload: JSON.stringify({ actions: pressed, callback_id, post_id: postId, token: this.token, user })
    })
  }

  private form(fields: Record<string, string>) {
    const headers = { "content-type": "application/x-www-form-urlencoded" }
    return this.callWebhook({ headers, body: new URLSearchParams(fields).toString() })
  }

  protected override async handle({ path, query, form }: FakeRequest): Promise<FakeReply> {
    if (path !== "/webapi/entry.cgi") return { status: 404, body: "<html>Not found</html>" }
    if (query.get("api") !== "SYNO.Chat.External") return synologyError(102, "no such API")
    if (query.get("version") !== "2") return synologyError(104, "no such version")
    const method = query.get("method")
    const token = query.get("token")?.replace(/^"(.*)"$/, "$1")
    if (token !== (method === "incoming" ? this.incoming : this.token)) return synologyError(404, "invalid token")
    if (method === "user_list") return { json: { data: { users: [{ user_id: 5, username: "ada" }] }, success: true } }

    const payload: Payload = JSON.parse((await form()).get("payload") as string)
    const { text = "", file_url, user_ids } = payload
    if (!(text || file_url) || (method === "chatbot" && !user_ids?.every(Number.isInteger)))
      return synologyError(120, "bad payload")
    if (Buffer.byteLength(text) > 2000) return synologyError(410, "msg too long")
    const id = ++this.lastId
    if (method === "incoming") {
      this.posts.push({ id, to: "12", text, file_url })
      return { json: { success: true } }
    }
    if (user_ids![0] !== 5) return { json: { data: { fail: user_ids, succ: null }, success: true } }
    this.posts.push({ ...payload, id, to: "5", text })
    return { json: { data: { fail: null, succ: { user_id_post_map: { 5: id } } }, success: true } }
  }
}
