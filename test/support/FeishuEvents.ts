/** The half of the fake Feishu that pushes events: the protobuf socket, and the encrypted webhook. */
import { createCipheriv, hash, randomBytes, randomUUID } from "node:crypto"
import { PbfReader, PbfWriter } from "pbf"
import type { WebSocket } from "ws"
import { type FakeRequest, FakeServer } from "./FakeServer.js"

/** Field 2, `LogID`, holding 2^63. An acknowledgement has to repeat it. */
const logId = Buffer.from("1080808080808080808001", "hex")

const encode = (method: number, headers: Record<string, string | number>, payload: Uint8Array) => {
  const frame = new PbfWriter()
  for (const [field, value] of [
    [1, 0],
    [3, 7],
    [4, method]
  ] as const)
    frame.writeVarintField(field, value)
  for (const [key, value] of Object.entries(headers)) {
    const header = new PbfWriter()
    header.writeStringField(1, key)
    header.writeStringField(2, String(value))
    frame.writeBytesField(5, header.finish())
  }
  frame.writeBytesField(8, payload)
  return Buffer.concat([logId, frame.finish()])
}

const decode = (bytes: Buffer) => {
  const reader = new PbfReader(bytes)
  const frame = { fields: new Set<number>(), headers: {} as Record<string, string>, payload: "{}", service: 0 }
  return reader.readFields((field) => {
    frame.fields.add(field)
    if (field === 3) frame.service = reader.readVarint()
    if (field === 8) frame.payload = reader.readString()
    if (field !== 5) return
    const [key = "", value = ""] = reader.readMessage((_, pair) => pair.push(reader.readString()), [] as Array<string>)
    frame.headers[key] = value
  }, frame)
}

export class FeishuEvents extends FakeServer {
  readonly encryptKey = "the-feishu-encrypt-key"
  /** Replaces the socket. */
  callWebhook: ((call: { headers: Record<string, string>; body: string }) => Promise<unknown>) | undefined
  /** The frames of events that a socket was given and did not acknowledge. The next socket gets them again. */
  readonly unacknowledged = new Map<string, Array<Buffer>>()
  pings = 0
  /** A larger event goes in pieces, the last one first. */
  pieceBytes = 100_000

  /** A webhook request that carries `value`. */
  sealed(value: unknown) {
    const iv = randomBytes(16)
    const cipher = createCipheriv("aes-256-cbc", hash("sha256", this.encryptKey, "buffer"), iv)
    const encrypt = Buffer.concat([iv, cipher.update(JSON.stringify(value)), cipher.final()]).toString("base64")
    const [body, at, nonce] = [JSON.stringify({ encrypt }), String(Math.floor(Date.now() / 1000)), randomUUID()]
    const signature = hash("sha256", at + nonce + this.encryptKey + body)
    return {
      body,
      headers: { "x-lark-request-timestamp": at, "x-lark-request-nonce": nonce, "x-lark-signature": signature }
    }
  }

  async push(event_type: string, event: object) {
    const envelope = { schema: "2.0", header: { event_id: randomUUID(), event_type, token: "verification" }, event }
    if (this.callWebhook) return this.callWebhook(this.sealed(envelope))
    const socket = [...this.sockets].at(-1)
    if (socket === undefined) return
    const [bytes, message_id] = [Buffer.from(JSON.stringify(envelope)), randomUUID()]
    const sum = Math.ceil(bytes.length / this.pieceBytes)
    const frames = Array.from({ length: sum }, (_, seq) => {
      const piece = bytes.subarray(seq * this.pieceBytes, (seq + 1) * this.pieceBytes)
      return encode(1, { type: "event", message_id, sum, seq, trace_id: "t" }, piece)
    }).reverse()
    this.unacknowledged.set(message_id, frames)
    for (const frame of frames) socket.send(frame, () => {})
  }

  protected override refuseSocket({ query }: FakeRequest) {
    return query.get("ticket") === "ticket" ? undefined : 403
  }

  protected override connected(socket: WebSocket) {
    for (const frame of [...this.unacknowledged.values()].flat()) socket.send(frame)
    socket.on("message", (bytes: Buffer) => {
      const { fields, service, headers, payload } = decode(bytes)
      if (service !== 7 || ![1, 2, 3, 4].every((required) => fields.has(required))) return socket.close(1002)
      if (headers.type === "ping") {
        this.pings++
        socket.send(encode(0, { type: "pong" }, Buffer.from('{"PingInterval":90}')))
      } else if (bytes.includes(logId) && JSON.parse(payload).code === 200)
        this.unacknowledged.delete(headers.message_id!)
    })
  }
}
