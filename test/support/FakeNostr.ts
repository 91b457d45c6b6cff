/** A real relay implementation, @nostr-relay/core, on a loopback socket with its events in memory. */
import { createCipheriv, hash, randomBytes } from "node:crypto"
import { type Event, EventRepository, type Filter, type IncomingMessage } from "@nostr-relay/common"
import { NostrRelay } from "@nostr-relay/core"
import { type Filter as ClientFilter, matchFilter } from "nostr-tools/filter"
import { npubEncode } from "nostr-tools/nip19"
import { createRumor, unwrapEvent, wrapEvent } from "nostr-tools/nip59"
import { type EventTemplate, finalizeEvent, generateSecretKey, getPublicKey } from "nostr-tools/pure"
import type { WebSocket } from "ws"
import { type FakeReply, type FakeRequest, FakeServer } from "./FakeServer.js"

class Memory extends EventRepository {
  readonly events = new Map<string, Event>()
  pageLimit = 500
  isSearchSupported = () => false
  destroy = async () => {}

  upsert(event: Event) {
    const isDuplicate = this.events.has(event.id)
    this.events.set(event.id, event)
    return { isDuplicate }
  }

  find(filter: Filter) {
    return [...this.events.values()]
      .filter((event) => matchFilter(filter as ClientFilter, event))
      .sort((a, b) => b.created_at - a.created_at)
      .slice(0, Math.min(filter.limit ?? Infinity, this.pageLimit))
  }
}

export class FakeNostr extends FakeServer {
  readonly memory = new Memory()
  /** The reason with which every wrap is refused. */
  refusal: string | undefined
  /** Wraps are read and written only after NIP-42. */
  needsAuth = false
  /** Until the reader signs in, it has no wraps for them and does not say why, as nostr-rs-relay does with `nip42_dms`. */
  hidesWraps = false
  private readonly blobs = new Map<string, Buffer>()
  /** The next wrap is stored, and then the connection is cut. */
  dropsNextAnswer = false
  readonly relay = new NostrRelay(this.memory, {
    hostname: "127.0.0.1",
    filterResultCacheTtl: 0,
    eventHandlingResultCacheTtl: 0
  })

  /** Encrypts a file, keeps it as a Blossom server would, and gives the file message for it. */
  upload({ name, mimeType, bytes }: { name: string; mimeType: string; bytes: Uint8Array }, to: NostrUser) {
    const [key, nonce] = [randomBytes(32), randomBytes(16)]
    const cipher = createCipheriv("aes-256-gcm", key, nonce)
    const sealed = Buffer.concat([cipher.update(bytes), cipher.final(), cipher.getAuthTag()])
    const x = hash("sha256", sealed)
    this.blobs.set(`/${x}`, sealed)
    const tags = Object.entries({
      p: to.pubkey,
      name,
      "file-type": mimeType,
      "encryption-algorithm": "aes-gcm",
      "decryption-key": key.toString("hex"),
      "decryption-nonce": nonce.toString("hex"),
      x
    })
    return { kind: 15, content: `${this.url}/${x}`, tags }
  }

  protected override handle({ path }: FakeRequest): FakeReply {
    return this.blobs.has(path) ? { body: this.blobs.get(path) } : { status: 404 }
  }

  protected override connected(socket: WebSocket) {
    this.relay.handleConnection(socket)
    socket.on("close", () => this.relay.handleDisconnect(socket))
    socket.on("message", (data: Buffer) => void this.take(socket, data))
  }

  private async take(socket: WebSocket, data: Buffer) {
    const frame: IncomingMessage = JSON.parse(String(data))
    const isLocked = this.needsAuth && !this.relay.isAuthorized(socket)
    const say = (...answer: Array<unknown>) => socket.send(JSON.stringify(answer))
    if (frame[0] === "REQ" && isLocked && frame[2]?.kinds?.includes(1059))
      return say("CLOSED", frame[1], "auth-required: who?")
    if (frame[0] === "REQ" && this.hidesWraps && !this.relay.isAuthorized(socket) && frame[2]?.kinds?.includes(1059))
      return say("EOSE", frame[1])
    if (frame[0] === "EVENT" && frame[1].kind === 1059) {
      const refusal = data.length > 65_536 ? "invalid: too large" : isLocked ? "auth-required: who?" : this.refusal
      if (refusal) return say("OK", frame[1].id, false, refusal)
      if (this.dropsNextAnswer) {
        this.dropsNextAnswer = false
        await this.relay.handleEvent(frame[1])
        return socket.terminate()
      }
    }
    await this.relay.handleMessage(socket, frame)
  }
}

/** Someone with a key, and nostr-tools for a client. */
export class NostrUser {
  readonly secret = generateSecretKey()
  readonly pubkey = getPublicKey(this.secret)
  readonly npub = npubEncode(this.pubkey)
  private readonly opened = new Map<string, ReturnType<typeof unwrapEvent>>()

  listInboxes(on: FakeNostr, ...urls: Array<string>) {
    const tags = urls.map((url) => ["relay", url])
    const created_at = Math.floor(Date.now() / 1000)
    on.memory.upsert(finalizeEvent({ kind: 10_050, created_at, tags, content: "" }, this.secret))
  }

  /** Gives the id of what was written. */
  async write(on: FakeNostr, to: NostrUser, content: string, more: Partial<EventTemplate> = {}) {
    const rumor = createRumor({ kind: 14, content, tags: [["p", to.pubkey]], ...more }, this.secret)
    await on.relay.handleEvent(wrapEvent(rumor, this.secret, to.pubkey))
    return rumor.id
  }

  /** One message for each wrap, in the order of their dates, so that a second wrap shows as a second message. */
  read(on: FakeNostr) {
    const wraps = on.memory.find({ kinds: [1059], "#p": [this.pubkey] })
    for (const wrap of wraps) if (!this.opened.has(wrap.id)) this.opened.set(wrap.id, unwrapEvent(wrap, this.secret))
    return wraps.map(({ id }) => this.opened.get(id)!).sort((a, b) => a.created_at - b.created_at)
  }
}
