/** `imsg rpc` 0.15 over one Messages database. Each child process only pipes its standard streams to this server. */
import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { type AddressInfo, createServer, type Socket } from "node:net"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import { createInterface } from "node:readline"

export const [ownAddress, ann] = ["bot@example.com", "+15550101"]
export const chatGuids = { direct: `iMessage;-;${ann}`, group: "iMessage;+;chat42", self: `iMessage;-;${ownAddress}` }

const chats = Object.values(chatGuids).map((guid, index) => ({ id: index + 1, guid, identifier: guid.split(";")[2]! }))

interface Params {
  chat_id?: number
  chat_guid?: string
  to?: string
  text?: string
  file?: string
  transport?: string
  limit?: number
  since_rowid?: number
  start?: string
  attachments?: boolean
  include_reactions?: boolean
}

/** imsg refuses a parameter that it does not know. */
const knownParams: Record<string, string> = {
  "chats.list": "limit unread_only",
  "messages.history": "chat_id limit participants start end attachments",
  "watch.subscribe":
    "chat_id since_rowid participants start end attachments include_reactions debounce_ms buffer_limit",
  send: "to chat_id chat_identifier chat_guid text file service region transport allow_sms_fallback"
}

type Row = ReturnType<FakeImsg["rowOf"]> & Record<string, unknown>

const invalid = (data: string) => ({ error: { code: -32_602, message: "Invalid params", data } })
export const internal = (data: string) => ({ error: { code: -32_603, message: "Internal error", data } })

export const sendFailure = (disposition: "not_started" | "may_have_completed", appleScriptError: number) => {
  const retry_safe = disposition === "not_started"
  const detail = `Messages automation failed with AppleScript error ${appleScriptError}.`
  const data = { retry_safe, disposition, transport: "applescript", operation: "send", detail }
  const message = retry_safe ? "Delivery failed before dispatch" : "Delivery outcome unknown"
  return { error: { code: retry_safe ? -32_603 : -32_001, message, data } }
}

export const databaseUnavailable = (detail: string) => ({
  error: { code: -32_002, message: "Database unavailable", data: { path: "chat.db", detail, retryable: true } }
})

const shown = (row: Row, { attachments }: Params) => ({ ...row, attachments: attachments ? row.attachments : [] })
const isAfter = (row: Row, { start = "" }: Params) => row.created_at >= start

export class FakeImsg {
  rows: Array<Row> = []
  /** Answers every request in place of the database. */
  failure: object | undefined
  /** What happens once the next send has been written: the process dies, or answers without the row's ids. */
  afterNextSend: "die" | "no-ids" | undefined
  readonly watchers = new Map<Socket, (row: Row) => void>()
  private readonly sockets = new Set<Socket>()
  private readonly folder = mkdtempSync(join(tmpdir(), "fake-imsg-"))
  private readonly server = createServer({ noDelay: true }, (socket) => {
    this.sockets.add(socket.on("close", () => this.watchers.delete(socket)))
    createInterface({ input: socket })
      .on("error", () => socket.destroy())
      .on("line", (line) => {
        const { jsonrpc, id, method, params } = JSON.parse(line)
        const answer = this.failure ?? this.call(socket, method, params)
        if (answer) socket.write(`${JSON.stringify({ jsonrpc, id, ...answer })}\n`)
        else socket.destroy()
      })
  })

  async start() {
    await once(this.server.listen(0, "127.0.0.1"), "listening")
    return this
  }

  async stop() {
    for (const socket of this.sockets) socket.destroy()
    await new Promise((resolve) => this.server.close(resolve))
    rmSync(this.folder, { recursive: true })
  }

  get settings() {
    const { port } = this.server.address() as AddressInfo
    const endBoth = "trap 'kill $(jobs -p) 2>&-' EXIT"
    const pipe = `exec 3<>/dev/tcp/127.0.0.1/${port} 4<&0; cat <&4 >&3 & cat <&3 & ${endBoth}; wait -n`
    return { address: ownAddress, name: "Postie", command: "bash", args: ["--norc", "-c", pipe] }
  }

  rowOf(guid: string, text: string, file?: { name: string; bytes: Uint8Array }) {
    const chat = chats.find((each) => each.guid === guid)!
    const path = join(this.folder, randomUUID())
    if (file) writeFileSync(path, file.bytes)
    const files = file ? [file] : []
    return {
      id: 0,
      guid: randomUUID().toUpperCase(),
      chat_id: chat.id,
      chat_guid: guid,
      chat_identifier: chat.identifier,
      is_group: guid.includes(";+;"),
      sender: guid.includes(";+;") ? ann : chat.identifier,
      destination_caller_id: ownAddress,
      is_from_me: false,
      text: file ? `\ufffc${text}` : text,
      created_at: new Date().toISOString(),
      attachments: files.map(({ name, bytes }) => ({
        transfer_name: name,
        uti: name.endsWith(".caf") ? "com.apple.coreaudio-format" : "public.data",
        is_sticker: name.endsWith(".sticker.png"),
        mime_type: name.endsWith(".png") ? "image/png" : "",
        total_bytes: bytes.length,
        original_path: path
      }))
    }
  }

  insert(row: Row) {
    const stored = { ...row, id: (this.rows.at(-1)?.id ?? 0) + 1 }
    this.rows.push(stored)
    for (const watcher of this.watchers.values()) watcher(stored)
    return stored
  }

  private call(socket: Socket, method: string, params: Params): object | undefined {
    const unknown = Object.keys(params).find((name) => knownParams[method]?.split(" ").includes(name) === false)
    if (unknown) return invalid(`unknown ${method} param: ${unknown}`)
    const newest = this.rows.toReversed()
    if (method === "chats.list") {
      const active = new Set(newest.map(({ chat_id }) => chats[chat_id - 1]))
      return { result: { chats: [...active].slice(0, params.limit ?? 20) } }
    }
    if (method === "messages.history") {
      if (!params.chat_id) return invalid("chat_id is required")
      const rows = newest.filter((row) => row.chat_id === params.chat_id && !row.is_reaction && isAfter(row, params))
      return { result: { messages: rows.slice(0, params.limit ?? 50).map((row) => shown(row, params)) } }
    }
    if (method === "watch.subscribe") return this.watch(socket, params)
    return method === "send"
      ? this.send(params)
      : { error: { code: -32_601, message: "Method not found", data: method } }
  }

  /** What is already past the cursor comes at once, and ends the subscription if it is more than the buffer holds. */
  private watch(socket: Socket, params: Params) {
    const since = params.since_rowid || (this.rows.at(-1)?.id ?? 0)
    const notify = (method: string, more: object) =>
      socket.write(`${JSON.stringify({ jsonrpc: "2.0", method, params: { subscription: 1, ...more } })}\n`)
    const isWanted = (row: Row) =>
      row.id > since && isAfter(row, params) && (params.include_reactions || !row.is_reaction)
    const watcher = (row: Row) => isWanted(row) && notify("message", { message: shown(row, params) })
    const buffer_limit = 256
    queueMicrotask(() => {
      const waiting = this.rows.filter(isWanted)
      waiting.slice(0, buffer_limit).forEach(watcher)
      if (waiting.length <= buffer_limit) return void this.watchers.set(socket, watcher)
      const resume_after_rowid = waiting[buffer_limit - 1]!.id
      notify("watch.overflow", { resume_after_rowid, reason: "buffer_limit_exceeded", terminal: true })
    })
    return { result: { subscription: 1, buffer_limit } }
  }

  private send({ to, chat_guid, text = "", file }: Params) {
    if (to && chat_guid) return invalid("use to or chat_*; not both")
    if (!text && !file) return invalid("text or file is required")
    const chat = chats.find(({ guid, identifier }) => guid === chat_guid || identifier === to)
    if (!chat) return sendFailure("not_started", -1728)
    const upload = file ? { name: basename(file), bytes: readFileSync(file) } : undefined
    const { id, guid } = this.insert({ ...this.rowOf(chat.guid, text, upload), is_from_me: true })
    if (chat.guid === chatGuids.self) this.insert(this.rowOf(chat.guid, `\ufffd\u0001${text}`, upload))
    const after = this.afterNextSend
    this.afterNextSend = undefined
    return after === "die" ? undefined : { result: { ok: true, ...(after ? {} : { id, guid }) } }
  }
}
