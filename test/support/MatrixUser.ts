import { randomUUID } from "node:crypto"

interface Content {
  readonly [field: string]: unknown
  body: string
  url?: string
  "m.new_content"?: Content
  "m.relates_to"?: {
    event_id?: string
    key?: string
    is_falling_back?: boolean
    "m.in_reply_to"?: { event_id: string }
  }
}

interface MatrixEvent {
  event_id: string
  type: string
  sender: string
  content: Content
}

/** Every field that some call's answer has. */
interface Answer extends MatrixEvent, Record<"user_id" | "access_token" | "room_id" | "content_uri" | "end", string> {
  chunk: Array<MatrixEvent>
  notifications: Array<{ event: MatrixEvent; actions: unknown }>
}

/** The messages among these events, with their edits applied. */
export const shownIn = (all: ReadonlyArray<MatrixEvent>) => {
  const events = all.filter((event) => "msgtype" in event.content)
  const edited = (event: MatrixEvent) => event.content["m.new_content"] && event.content["m.relates_to"]?.event_id
  return events
    .filter((event) => !edited(event))
    .map((event) => {
      const edits = events.filter((edit) => edited(edit) === event.event_id)
      const content = edits.at(-1)?.content["m.new_content"] ?? event.content
      return { id: event.event_id, content, related: event.content["m.relates_to"], edits }
    })
}

/** Registers a user on a test homeserver, and gives the few calls that a person's client would make. */
export const matrixUser = async (homeserver: string, name: string) => {
  const credentials = { username: `${name}-${randomUUID().slice(0, 8)}`, password: randomUUID() }
  let token = ""
  const call = async (method: string, path: string, body?: object) => {
    const response = await fetch(`${homeserver}/_matrix${path.startsWith("/media") ? "" : "/client/v3"}${path}`, {
      method,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      body: body instanceof Uint8Array ? body : JSON.stringify(body)
    })
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`)
    return (await response.json()) as Answer
  }
  const { user_id: id, access_token } = await call("POST", "/register", {
    ...credentials,
    auth: { type: "m.login.dummy" }
  })
  token = access_token

  const send = async (room: string, content: object, type = "m.room.message"): Promise<string> =>
    (await call("PUT", `/rooms/${room}/send/${type}/${randomUUID()}`, content)).event_id

  const history = async (room: string, from?: string): Promise<Array<MatrixEvent>> => {
    const page = await call("GET", `/rooms/${room}/messages?dir=b&limit=1000${from ? `&from=${from}` : ""}`)
    return [...(page.chunk.length === 1000 ? await history(room, page.end) : []), ...page.chunk.reverse()]
  }

  return {
    homeserver,
    id,
    token,
    call,
    send,
    history,
    say: (room: string, body: string) => send(room, { msgtype: "m.text", body }),
    /** A token for a new device. */
    logIn: async (device_id?: string): Promise<string> => {
      const identifier = { type: "m.id.user", user: id }
      return (await call("POST", "/login", { type: "m.login.password", identifier, device_id, ...credentials }))
        .access_token
    },
    /** A room in which anyone may ping everyone. The guests are invited, and join. */
    createRoom: async (...guests: Array<{ id: string; call: typeof call }>): Promise<string> => {
      const { room_id } = await call("POST", "/createRoom", {
        invite: guests.map((guest) => guest.id),
        power_level_content_override: { notifications: { room: 0 } }
      })
      await Promise.all(guests.map((guest) => guest.call("POST", `/rooms/${room_id}/join`, {})))
      return room_id
    },
    /** The messages of `sender` as a client shows them: with edits applied, and without what was redacted. */
    reads: async (room: string, sender: string) =>
      shownIn((await history(room)).filter((event) => event.sender === sender)),
    /** The reactions of `sender` to an event. */
    reactions: async (room: string, id: string, sender: string) =>
      (await history(room)).flatMap(({ event_id, content, ...event }) => {
        const related = content["m.relates_to"]
        return event.sender === sender && related?.key && related.event_id === id
          ? [{ event_id, key: related.key }]
          : []
      }),
    /** Gives, as JSON, what the push rules did about an event, or undefined if it notified nobody. */
    alerts: async () => {
      const { notifications } = await call("GET", "/notifications")
      return (id: string) => JSON.stringify(notifications.find((one) => one.event.event_id === id)?.actions)
    },
    redact: (room: string, id: string) => call("PUT", `/rooms/${room}/redact/${id}/${randomUUID()}`, {}),
    content: async (room: string, id: string) => (await call("GET", `/rooms/${room}/event/${id}`)).content,
    /** Gives the fields by which an event names the file. */
    upload: async (bytes: Uint8Array): Promise<object> => ({
      url: (await call("POST", "/media/v3/upload", bytes)).content_uri
    }),
    download: async ({ url }: { url?: string }) => {
      const address = `${homeserver}/_matrix/client/v1/media/download/${url!.slice("mxc://".length)}`
      return new Uint8Array(
        await (await fetch(address, { headers: { authorization: `Bearer ${token}` } })).arrayBuffer()
      )
    }
  }
}

export type MatrixUser = Awaited<ReturnType<typeof matrixUser>>

export const reaction = (event_id: string, key: string) => ({
  "m.relates_to": { rel_type: "m.annotation", event_id, key }
})

export const edit = (event_id: string, content: { body: string }) => ({
  msgtype: "m.text",
  body: `* ${content.body}`,
  "m.new_content": { msgtype: "m.text", ...content },
  "m.relates_to": { rel_type: "m.replace", event_id }
})
