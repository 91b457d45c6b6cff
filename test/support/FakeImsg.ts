/** `imsg rpc` 0.9 over one Messages database. Each child process only pipes its standard streams to this server. */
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
}

type Row = ReturnType<FakeImsg["rowOf"]>

const invalid = (data: string) => ({ error: { code: -32_602, message: "Invalid params", data } })
export const internal = (data: string) => ({ error: { code: -32_603, message: "Internal error", data } })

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
        mime_type: name.endsWith(".png") ? "image/png" : "",
        total_bytes: bytes.length,
        original_path: path
      }))
    }
  }

  insert(row: Row & { thread_originator_guid?: string }) {
    const stored = { ...row, id: (this.rows.at(-1)?.id ?? 0) + 1 }
    this.rows.push(stored)
    for (const watcher of this.watchers.values()) watcher(stored)
    return stored
  }

  private call(socket: Socket, method: string, params: Params): object | undefined {
    const newest = this.rows.toReversed()
    if (method === "chats.list") {
      const active = new Set(newest.map(({ chat_id }) => chats[chat_id - 1]))
      return { result: { chats: [...active].slice(0, params.limit ?? 20) } }
    }
    if (method === "messages.history") {
      if (!params.chat_id) return invalid("chat_id is required")
      const rows = newest.filter((row) => row.chat_id === params.chat_id && isAfter(row, params))
      return { result: { messages: rows.slice(0, params.limit ?? 50).map((row) => shown(row, params)) } }
    }
    if (method === "watch.subscribe") {
      const since = params.since_rowid || (newest[0]?.id ?? 0)
      const watcher = (row: Row) => {
        const notice = { jsonrpc: "2.0", method: "message", params: { subscription: 1, message: shown(row, params) } }
        if (row.id > since && isAfter(row, params)) socket.write(`${JSON.stringify(notice)}\n`)
      }
      // As in imsg, the watcher starts before the answer is written.
      this.rows.forEach(watcher)
      this.watchers.set(socket, watcher)
      return { result: { subscription: 1 } }
    }
    return method === "send"
      ? this.send(params)
      : { error: { code: -32_601, message: "Method not found", data: method } }
  }

  private send({ to, chat_guid, text = "", file }: Params) {
    if (to && chat_guid) return invalid("use to or chat_*; not both")
    if (!text && !file) return invalid("text or file is required")
    const chat = chats.find(({ guid, identifier }) => guid === chat_guid || identifier === to)
    if (!chat) return internal(`AppleScript failed: Messages got an error: Can’t get chat id "${chat_guid}". (-1728)`)
    const upload = file ? { name: basename(file), bytes: readFileSync(file) } : undefined
    const { id, guid } = this.insert({ ...this.rowOf(chat.guid, text, upload), is_from_me: true })
    if (chat.guid === chatGuids.self) this.insert(this.rowOf(chat.guid, `\ufffd\u0001${text}`, upload))
    const after = this.afterNextSend
    this.afterNextSend = undefined
    return after === "die" ? undefined : { result: { ok: true, ...(after ? {} : { id, guid }) } }
  }
}
