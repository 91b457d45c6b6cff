/** A fake of the Bot Connector as Teams runs it, with its streaming rules, sign-in and signing keys. */
import { randomUUID } from "node:crypto"
import type { WebhookCall } from "../../src/programs/testing/conformance/Fixture.js"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"
import { firstKey, secondKey } from "./SigningKeys.js"

interface Card {
  readonly body: Array<{ inlines: Array<{ text: string }> }>
  readonly actions: Array<{ title: string; data: unknown }>
}

interface Activity {
  readonly type: string
  readonly text?: string
  readonly textFormat?: string
  readonly replyToId?: string
  readonly attachments?: Array<{ contentType: string; contentUrl?: string; content?: Card }>
  readonly entities?: Array<{ type: string; streamId?: string; streamType?: string; streamSequence?: number }>
}

export interface TeamsMessage {
  readonly id: string
  readonly conversation: string
  activity: Activity
  stream?: { sequence: number; state: "open" | "completed" | "expired" | "stopped"; isInformative?: boolean }
}

export const teamsError = (status: number, code: string, message = code) =>
  ({ kind: "answer", status, json: { error: { code, message } } }) as const

const shut = (message: string) => teamsError(403, "ContentStreamNotAllowed", message)

const firstId = 1_700_000_000_000

export const appId = "0b1c2d3e-aaaa-bbbb-cccc-000000000001"

export class FakeTeams extends FakeServer {
  password = "teams-client-secret"
  readonly user = { id: "29:ann", name: "Ann", aadObjectId: "7e7e7e7e-0000-0000-0000-000000000007" }
  readonly messages: Array<TeamsMessage> = []
  /** The bot's reactions, each as a message's id and a name. */
  readonly reactions = new Set<string>()
  callWebhook: (call: WebhookCall) => Promise<unknown> = async () => {}
  readonly settings = () => ({
    appId,
    appPassword: "teams-client-secret",
    tenantId: "contoso",
    apiRoot: `${this.url}/teams`,
    loginRoot: this.url,
    openIdUrl: `${this.url}/openid`
  })

  private readonly files = new Map<string, Uint8Array>()
  private readonly created = new Set<string>()
  private bearer: string | undefined
  private lastId = firstId

  /** Conversations that the bot has not created are served here alone, so only a stored reference reaches them. */
  get serviceUrl() {
    return `${this.url}/emea/`
  }

  /** What the Bot Framework signs. Only the first key is endorsed for Teams. */
  token(claims: object = {}, key = firstKey) {
    return key.sign({ iss: "https://api.botframework.com", aud: appId, serviceurl: this.serviceUrl, ...claims })
  }

  /** The person's activity. A conversation whose id starts with `a:` is a personal chat. */
  activity(conversation: string, fields: object) {
    const conversationType = conversation.startsWith("a:")
      ? "personal"
      : conversation.includes(";")
        ? "channel"
        : "groupChat"
    return {
      type: "message",
      id: String(++this.lastId),
      timestamp: new Date(Date.now() + this.lastId - firstId).toISOString(),
      channelId: "msteams",
      serviceUrl: this.serviceUrl,
      from: this.user,
      recipient: { id: `28:${appId}`, name: "Bot" },
      conversation: { id: conversation, conversationType, tenantId: "contoso" },
      ...fields
    }
  }

  say(conversation: string, text: string, mention = false, image?: Uint8Array, more = {}) {
    const path = `/emea/v3/attachments/${randomUUID()}/views/original`
    if (image) this.files.set(path, image)
    const html = { contentType: "text/html", content: "<p>The same words, as HTML</p>" }
    return this.notify(
      this.activity(conversation, {
        text: mention ? `<at>Bot</at> ${text}` : text,
        entities: mention
          ? [{ type: "mention", text: "<at>Bot</at>", mentioned: { id: `28:${appId}`, name: "Bot" } }]
          : [],
        attachments: image ? [{ contentType: "image/*", contentUrl: this.url + path }, html] : [html],
        ...more
      })
    )
  }

  press({ id, conversation, activity }: TeamsMessage, label: string) {
    const value = activity.attachments?.[0]?.content?.actions.find(({ title }) => title === label)?.data
    return this.notify(this.activity(conversation, { replyToId: id, value }))
  }

  notify(activity: object) {
    this.bearer ??= this.token()
    const headers = { "content-type": "application/json", authorization: `Bearer ${this.bearer}` }
    return this.callWebhook({ headers, body: JSON.stringify(activity) })
  }

  /** Ten minutes pass, or the reader presses Stop. A stream that had only a status leaves no message. */
  closeStreams(state: "expired" | "stopped") {
    for (const { stream } of this.messages) if (stream?.state === "open") stream.state = state
  }

  get shown() {
    return this.messages.filter(({ stream }) => !stream?.isInformative || stream.state === "open")
  }

  protected override async handle(request: FakeRequest): Promise<FakeReply> {
    const { method, path } = request
    if (path === "/openid") return { json: { issuer: "https://api.botframework.com", jwks_uri: `${this.url}/keys` } }
    if (path === "/keys") {
      const keys = [
        { ...firstKey.jwk, endorsements: ["msteams", "skype"] },
        { ...secondKey.jwk, endorsements: ["webchat"] }
      ]
      return { json: { keys } }
    }
    if (path === "/contoso/oauth2/v2.0/token") return this.grant(await request.form())
    if (!this.acceptsToken(request.headers.authorization)) {
      return { status: 401, json: { message: "Authorization has been denied for this request." } }
    }
    if (this.files.has(path)) return { body: this.files.get(path) }

    const [, reactedTo, reaction] =
      /^\/emea\/v3\/conversations\/[^/]+\/activities\/(\d+)\/reactions\/(\w+)$/.exec(path) ?? []
    if (reaction) {
      this.reactions[method === "PUT" ? "add" : "delete"](`${reactedTo} ${reaction}`)
      return {}
    }

    if (method === "POST" && path === "/teams/v3/conversations") return this.createConversation(request.json())
    const [, region, conversation, id] =
      /^\/(emea|teams)\/v3\/conversations\/([^/]+)\/activities(?:\/(\d+))?$/.exec(path) ?? []
    if (conversation === undefined || (region === "teams" && !this.created.has(decodeURIComponent(conversation))))
      return teamsError(404, "ConversationNotFound")
    if (request.body.toString().length * 2 > (request.body.includes("base64,") ? 3_000_000 : 100_000)) {
      return teamsError(413, "MessageSizeTooBig")
    }
    if (method === "POST") return this.post(decodeURIComponent(conversation), request.json())
    const message = this.shown.find((each) => each.id === id && each.conversation === decodeURIComponent(conversation))
    if (message === undefined) return teamsError(404, "ActivityNotFoundInConversation")
    if (message.stream?.state === "open") return teamsError(400, "BadRequest", "The stream has not been ended")
    if (method === "DELETE") return this.messages.splice(this.messages.indexOf(message), 1) && {}
    if (message.stream?.state === "stopped") return shut("Content stream was canceled by user.")
    const activity = request.json<Activity>()
    if (activity.text && activity.attachments)
      return teamsError(400, "BadSyntax", "Activity resulted into multiple skype activities")
    message.activity = activity
    return { json: { id } }
  }

  private createConversation({
    members,
    channelData
  }: {
    members?: Array<{ id: string }>
    channelData?: { tenant?: { id: string } }
  }): FakeReply {
    if (members?.length !== 1 || channelData?.tenant?.id !== "contoso") return teamsError(400, "BadArgument")
    if (members[0]!.id !== this.user.aadObjectId)
      return teamsError(403, "ForbiddenOperationException", "Bot is not installed in user's personal scope")
    this.created.add("a:1ann")
    return { status: 201, json: { id: "a:1ann" } }
  }

  private grant(form: FormData): FakeReply {
    const expected = {
      grant_type: "client_credentials",
      client_id: appId,
      client_secret: this.password,
      scope: "https://api.botframework.com/.default"
    }
    if (Object.entries(expected).some(([name, value]) => form.get(name) !== value)) {
      return {
        status: 401,
        json: { error: "invalid_client", error_description: "AADSTS7000215: Invalid client secret provided." }
      }
    }
    return { json: { token_type: "Bearer", expires_in: 3599, access_token: this.issueToken() } }
  }

  private post(conversation: string, activity: Activity): FakeReply {
    const info = activity.entities?.find(({ type }) => type === "streaminfo")
    if (info && !conversation.startsWith("a:") && !activity.replyToId) return shut("Content stream is not allowed")
    if (info?.streamType === "informative" && Buffer.byteLength(activity.text ?? "") > 1000)
      return teamsError(400, "BadRequest")
    if (info?.streamId !== undefined) return this.continueStream(info, activity)
    if (info === undefined && activity.type === "typing") return { status: 202 }
    if (!activity.text && !activity.attachments) return teamsError(400, "BadSyntax", "The activity is empty")
    if (info) {
      if (activity.type !== "typing" || info.streamSequence !== 1) return teamsError(400, "BadRequest")
      const isBusy = this.messages.some((each) => each.conversation === conversation && each.stream?.state === "open")
      if (isBusy) return shut("Content stream is not allowed")
    }
    const id = String(++this.lastId)
    this.messages.push({
      id,
      conversation,
      activity,
      stream: info && { sequence: 1, state: "open", isInformative: info.streamType === "informative" }
    })
    // Text beside an attachment becomes two messages, and neither id comes back.
    return { status: 201, json: activity.text && activity.attachments ? {} : { id } }
  }

  private continueStream(info: NonNullable<Activity["entities"]>[number], activity: Activity): FakeReply {
    const message = this.messages.find(({ id }) => id === info.streamId)
    if (message?.stream === undefined) return teamsError(404, "ActivityNotFoundInConversation")
    const { stream } = message
    const isFinal = info.streamType === "final"
    if (isFinal !== (activity.type === "message") || isFinal !== (info.streamSequence === undefined)) {
      return teamsError(400, "BadRequest")
    }
    if (stream.state === "expired") return shut("Content stream finished due to exceeded streaming time.")
    if (stream.state === "stopped") return shut("Content stream was canceled by user.")
    if (stream.state === "completed")
      return shut("Content stream is not allowed on an already completed streamed message")
    const isInformative = info.streamType === "informative"
    if (isInformative && !stream.isInformative) return { status: 202, json: {} }
    if (!activity.text) return teamsError(400, "BadRequest")
    if (!stream.isInformative && !activity.text.startsWith(message.activity.text ?? "")) {
      return shut("Request streamed content should contain the previously streamed content")
    }
    if ((info.streamSequence ?? Infinity) <= stream.sequence)
      return teamsError(202, "ContentStreamSequenceOrderPreConditionFailed")
    message.activity = activity
    message.stream = { sequence: info.streamSequence ?? 0, state: isFinal ? "completed" : "open", isInformative }
    return { status: 202, json: {} }
  }
}
