/** A fake of the Google Chat API, with Google's token endpoint and signing keys beside it. */
import { randomUUID } from "node:crypto"
import type { chat_v1 } from "@googleapis/chat"
import type { WebhookCall } from "../../src/programs/testing/conformance/Fixture.js"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"
import { firstKey, secondKey } from "./SigningKeys.js"

export type ChatMessage = chat_v1.Schema$Message & { name: string; pingedAll?: boolean }

export interface Said {
  readonly space: string
  readonly text: string
  readonly thread?: string | undefined
  readonly image?: Uint8Array | undefined
  readonly sender?: chat_v1.Schema$User
  readonly more?: chat_v1.Schema$Message
}

const statuses: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  409: "ALREADY_EXISTS",
  429: "RESOURCE_EXHAUSTED"
}

export const googleError = (code: number, message: string) =>
  ({ kind: "answer", status: code, json: { error: { code, message, status: statuses[code] } } }) as const

export const chatIssuer = "chat@system.gserviceaccount.com"
export const projectNumber = "123456789012"
export const endpointUrl = "https://bot.example/webhooks/chat"
export const addOnEmail = `service-${projectNumber}@gcp-sa-gsuiteaddons.iam.gserviceaccount.com`

/** What Google signs for a project-number audience, and for an address. */
export const projectToken = (claims: object = {}) => firstKey.sign({ iss: chatIssuer, aud: projectNumber, ...claims })
export const endpointToken = (claims: object = {}) =>
  secondKey.sign({
    iss: "https://accounts.google.com",
    aud: endpointUrl,
    email: chatIssuer,
    email_verified: true,
    ...claims
  })

const app = { name: "users/100", displayName: "Bot", type: "BOT" }
const client_email = "bot@project.iam.gserviceaccount.com"
const private_key = secondKey.privateKey.export({ format: "pem", type: "pkcs8" })

export class FakeGoogleChat extends FakeServer {
  /** An add-on gets events of another shape, signed for its address. */
  isAddOn = false
  isKeyDeleted = false
  readonly user = { name: "users/7", displayName: "Ann", type: "HUMAN" }
  readonly messages: Array<ChatMessage> = []
  /** What people have written, by name. */
  readonly heard = new Map<string, ChatMessage>()
  readonly requestIds = new Map<string, ChatMessage>()
  callWebhook: (call: WebhookCall) => Promise<unknown> = async () => {}
  readonly settings = () => ({
    credentials: JSON.stringify({ type: "service_account", client_email, private_key }),
    projectNumber,
    ...(this.isAddOn && { endpointUrl }),
    apiRoot: this.url,
    tokenUrl: `${this.url}/token`,
    keysRoot: this.url
  })

  private readonly files = new Map<string, Uint8Array>()
  private readonly threads = new Set<string>()
  private bearer: string | undefined
  private lastId = 0

  /** The app's messages at the top of a space, or in one of its threads. */
  visible(space: string, thread?: string) {
    const isThere = (message: ChatMessage) => (message.threadReply ? message.thread?.name : undefined) === thread
    return this.messages.filter((message) => message.name.startsWith(`${space}/`) && isThere(message))
  }

  /** Someone writes. Spaces named `spaces/dm…` are direct; in any other, the text comes after a mention. */
  say({ space, text, thread, image, sender = this.user, more }: Said, name = `${space}/messages/in.${++this.lastId}`) {
    const isDirect = space.startsWith("spaces/dm")
    const resourceName = `files/${randomUUID()}`
    if (image) this.files.set(`/v1/media/${resourceName}`, image)
    if (thread) this.threads.add(thread)
    const message = {
      name,
      sender,
      createTime: new Date().toISOString(),
      text: isDirect ? text : `@Bot ${text}`,
      argumentText: isDirect ? text : ` ${text}`,
      thread: { name: thread ?? `${space}/threads/in${this.lastId}` },
      ...(thread && { threadReply: true }),
      ...(!isDirect && { annotations: [{ type: "USER_MENTION", length: 4, userMention: { user: app } }] }),
      ...(image && {
        attachment: [{ contentName: "dot.png", contentType: "image/png", attachmentDataRef: { resourceName } }]
      }),
      ...more
    } as ChatMessage
    this.heard.set(name, message)
    return this.interact("MESSAGE", "messagePayload", message, sender)
  }

  press(message: ChatMessage, label: string) {
    const { action } = message.accessoryWidgets![0]!.buttonList!.buttons!.find(({ text }) => text === label)!.onClick!
    if (this.isAddOn && action!.function !== endpointUrl) throw new Error("An add-on's button must name its address")
    const parameters = Object.fromEntries(action!.parameters!.map(({ key, value }) => [key, value]))
    return this.interact("CARD_CLICKED", "buttonClickedPayload", message, this.user, { parameters })
  }

  removeApp(space: string) {
    return this.interact("REMOVED_FROM_SPACE", "removedFromSpacePayload", space, this.user)
  }

  protected override async handle(request: FakeRequest): Promise<FakeReply> {
    const { method, path, query } = request
    if (path === `/service_accounts/v1/metadata/jwk/${chatIssuer}`) return { json: { keys: [firstKey.jwk] } }
    if (path === "/oauth2/v3/certs") return { json: { keys: [secondKey.jwk] } }
    if (path === "/token") return this.grant(await request.form())
    if (this.isKeyDeleted || !this.acceptsToken(request.headers.authorization)) {
      return googleError(401, "Request had invalid authentication credentials.")
    }
    if (path === "/v1/spaces") return { json: {} }
    if (path === "/v1/spaces:findDirectMessage" && method === "GET")
      return query.get("name") === this.user.name ? { json: { name: "spaces/dm" } } : googleError(404, "Not found")
    if (this.files.has(path) && query.get("alt") === "media") return { body: this.files.get(path) }

    const [, space, id] = /^\/v1\/(spaces\/(?:dm|room)\w*)\/messages(?:\/([\w.-]+))?$/.exec(path) ?? []
    if (space === undefined) return googleError(404, "Space not found")
    const body = method === "POST" || method === "PATCH" ? request.json<ChatMessage>() : undefined
    if (body && Buffer.byteLength(JSON.stringify(body)) > 32_000) return googleError(400, "The message is too long")
    if (method === "POST" && body && id === undefined) return this.create(space, body, query)
    const message = this.find(space, id)
    if (message === undefined) return googleError(404, "Message not found")
    if (method === "DELETE") return { json: this.messages.splice(this.messages.indexOf(message), 1) && {} }
    if (body === undefined) return { json: message }
    const mask = query.get("updateMask")?.split(",") ?? [""]
    if (mask.some((field) => field !== "text" && field !== "accessory_widgets"))
      return googleError(400, "Invalid updateMask")
    if (mask.includes("text")) message.text = body.text
    if (mask.includes("accessory_widgets")) message.accessoryWidgets = body.accessoryWidgets
    message.pingedAll ||= message.text?.includes("<users/all>")
    return { json: message }
  }

  private find(space: string, id: string | null | undefined) {
    const isIt = ({ name, clientAssignedMessageId: own }: ChatMessage) =>
      name === `${space}/messages/${id}` || (name.startsWith(`${space}/`) && own !== undefined && own === id)
    return this.messages.find(isIt)
  }

  private grant(form: FormData): FakeReply {
    const claims = secondKey.read(form.get("assertion") as string)
    const isGood =
      form.get("grant_type") === "urn:ietf:params:oauth:grant-type:jwt-bearer" &&
      claims?.iss === client_email &&
      claims.aud === `${this.url}/token` &&
      claims.scope === "https://www.googleapis.com/auth/chat.bot" &&
      Number(claims.exp) - Number(claims.iat) <= 3600
    if (!isGood || this.isKeyDeleted) {
      return { status: 400, json: { error: "invalid_grant", error_description: "Invalid JWT Signature." } }
    }
    return { json: { access_token: this.issueToken("ya29."), expires_in: 3599, token_type: "Bearer" } }
  }

  private create(space: string, body: ChatMessage, query: URLSearchParams): FakeReply {
    const [requestId, ownId] = [query.get("requestId"), query.get("messageId") ?? undefined]
    const earlier = this.requestIds.get(requestId ?? "")
    if (earlier) return { json: earlier }
    if (ownId !== undefined && !/^client-[a-z\d-]{1,56}$/.test(ownId)) return googleError(400, "Invalid message ID")
    if (ownId !== undefined && this.find(space, ownId)) return googleError(409, "The message ID is already in use")
    if (!body.text && !body.cardsV2) return googleError(400, "Message cannot be empty.")
    const id = ++this.lastId
    // With no reply option, a thread's name is ignored.
    const threadReply = query.has("messageReplyOption") && this.threads.has(body.thread?.name ?? "")
    const message: ChatMessage = {
      ...body,
      name: `${space}/messages/m${id}.m${id}`,
      sender: app,
      clientAssignedMessageId: ownId,
      thread: threadReply ? body.thread : { name: `${space}/threads/m${id}` },
      threadReply,
      pingedAll: body.text?.includes("<users/all>") ?? false
    }
    this.messages.push(message)
    if (requestId) this.requestIds.set(requestId, message)
    return { json: message }
  }

  private interact(type: string, payload: string, about: ChatMessage | string, user: chat_v1.Schema$User, common = {}) {
    const message = typeof about === "string" ? undefined : about
    const name = (typeof about === "string" ? about : about.name).replace(/\/messages.*/, "")
    const space = name.startsWith("spaces/dm")
      ? { name, spaceType: "DIRECT_MESSAGE", singleUserBotDm: true }
      : { name, spaceType: "SPACE", displayName: "Ops", spaceThreadingState: "THREADED_MESSAGES" }
    const eventTime = new Date().toISOString()
    const event = this.isAddOn
      ? { commonEventObject: common, chat: { user, eventTime, [payload]: { message, space } } }
      : ({ type, eventTime, message, space, user, common } satisfies chat_v1.Schema$DeprecatedEvent)
    this.bearer ??= this.isAddOn ? endpointToken({ email: addOnEmail }) : projectToken()
    const headers = { "content-type": "application/json", authorization: `Bearer ${this.bearer}` }
    return this.callWebhook({ headers, body: JSON.stringify(event) })
  }
}
