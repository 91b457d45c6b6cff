/** A person on matrix-js-sdk, the library under Element, with its own encryption and its own keys. */
import { createCipheriv, createDecipheriv, hash, randomBytes } from "node:crypto"
import { createClient, MatrixEvent } from "matrix-js-sdk"
import { OnlySignedDevicesIsolationMode } from "matrix-js-sdk/lib/crypto-api/index.js"
import { logger } from "matrix-js-sdk/lib/logger.js"
import { until } from "./FakeServer.js"
import { type MatrixUser, shownIn } from "./MatrixUser.js"

// The library asks for Node 22, and this is all that it needs of it.
Promise.withResolvers ??= () => {
  const ends = {}
  return Object.assign(ends, { promise: new Promise((resolve, reject) => Object.assign(ends, { resolve, reject })) })
}
const quiet = { trace() {}, debug() {}, info() {}, warn() {}, error() {}, getChild: () => quiet }
logger.disableAll()
logger.getChild = quiet.getChild

/** Less than the conformance suite's, so that a failure names what the client was waiting for. */
const patienceMs = 30_000
const unpadded = (bytes: Buffer) => bytes.toString("base64").replace(/=+$/, "")
const sha256 = (bytes: Uint8Array) => unpadded(hash("sha256", bytes, "buffer"))

/**
 * The same user, in rooms that are encrypted. In its strictest mode, it gives its keys to cross-signed devices only,
 * and reads no other's messages.
 */
export const withEncryption = async (user: MatrixUser) => {
  const { device_id: deviceId } = await user.call("GET", "/account/whoami")
  let held: Array<() => Promise<unknown>> | undefined
  let storageKey: Uint8Array | undefined
  const client = createClient({
    baseUrl: user.homeserver,
    userId: user.id,
    accessToken: user.token,
    deviceId,
    logger: quiet,
    fetchFn: async (url, init) => {
      if (!held || !new Request(url).url.includes("/sendToDevice/")) return fetch(url, init)
      held.push(() => fetch(url, { ...init, signal: null }))
      return Response.json({})
    },
    cryptoCallbacks: { getSecretStorageKey: async ({ keys }) => [Object.keys(keys)[0]!, storageKey!] }
  })
  await client.initRustCrypto({ useIndexedDB: false })
  const crypto = client.getCrypto()!
  await client.startClient()
  await until(() => client.isInitialSyncComplete(), patienceMs)
  await crypto.bootstrapCrossSigning({ authUploadDeviceSigningKeys: (upload) => upload(null) })
  crypto.setDeviceIsolationMode(new OnlySignedDevicesIsolationMode())

  /** A person types more slowly than their client learns of members and devices. */
  const catchUp = async (room: string) => {
    const members = Object.keys((await user.call("GET", `/rooms/${room}/joined_members`)).joined)
    const asked = { device_keys: Object.fromEntries(members.map((id) => [id, []])) }
    const { device_keys } = await user.call("POST", "/keys/query", asked)
    await until(
      async () => members.every((id) => client.getRoom(room)?.getMember(id)?.membership === "join"),
      patienceMs
    )
    await until(() => crypto.isEncryptionEnabledInRoom(room), patienceMs)
    // The client may have asked while the bot was still publishing its keys, so it is made to ask again.
    await crypto.markAllTrackedUsersAsDirty()
    crypto.onSyncCompleted({})
    for (const [id, devices] of Object.entries(device_keys)) {
      const signed = Object.entries(devices).filter(([, { signatures }]) => Object.keys(signatures[id]).length > 1)
      for (const [device] of signed)
        await until(async () => (await crypto.getDeviceVerificationStatus(id, device))?.signedByOwner, patienceMs)
    }
  }

  const send: MatrixUser["send"] = async (room, content, type = "m.room.message") => {
    await catchUp(room)
    return (await client.sendEvent(room, type, JSON.parse(JSON.stringify(content)))).event_id
  }

  /** The event in the clear, or why it is not. */
  const decrypt = async (raw) => {
    const event = new MatrixEvent(raw)
    await event.attemptDecryption(crypto)
    return event.decryptionFailureReason ?? event.getEffectiveEvent()
  }

  const opened = new Map()
  const open = async (raw) => {
    if (!raw.content.ciphertext) return raw
    if (!opened.has(raw.event_id))
      await until(async () => {
        const result = await decrypt(raw)
        return typeof result !== "string" && opened.set(raw.event_id, result)
      }, patienceMs).catch(async () =>
        Promise.reject(new Error(`${raw.event_id} is unreadable: ${JSON.stringify(await decrypt(raw))}`))
      )
    return opened.get(raw.event_id)
  }

  return {
    ...user,
    send,
    decrypt,
    say: (room: string, body: string) => send(room, { msgtype: "m.text", body }),
    createRoom: async (...guests) => {
      const room = await user.createRoom(...guests)
      await user.call("PUT", `/rooms/${room}/state/m.room.encryption`, { algorithm: "m.megolm.v1.aes-sha2" })
      return room
    },
    /** It fails if `sender` has put anything into the room in the clear, or anything that cannot be decrypted. */
    reads: async (room: string, sender: string) => {
      const events = (await user.history(room)).filter((event) => event.sender === sender)
      const leak = events.find(({ type }) => !/^m\.room\.(encrypted|member|redaction)$/.test(type))
      if (leak) throw new Error(`Sent in the clear: ${JSON.stringify(leak)}`)
      return shownIn(await Promise.all(events.map(open)))
    },
    // The homeserver cannot see into these events, so the client applies the push rules.
    alerts: async () => (id: string) => {
      const { notify, tweaks } = client.getPushActionsForEvent(new MatrixEvent(opened.get(id)))!
      return notify ? JSON.stringify([{ set_tweak: "highlight", value: tweaks.highlight }]) : undefined
    },
    content: async (room: string, id: string) =>
      (await open(await user.call("GET", `/rooms/${room}/event/${id}`))).content,
    // https://spec.matrix.org/latest/client-server-api/#sending-encrypted-attachments
    upload: async (bytes: Uint8Array) => {
      const [key, iv] = [randomBytes(32), Buffer.concat([randomBytes(8), Buffer.alloc(8)])]
      const sealed = createCipheriv("aes-256-ctr", key, iv).update(bytes)
      const jwk = {
        kty: "oct",
        key_ops: ["encrypt", "decrypt"],
        alg: "A256CTR",
        k: key.toString("base64url"),
        ext: true
      }
      const keys = { v: "v2", key: jwk, iv: unpadded(iv), hashes: { sha256: sha256(sealed) } }
      return { file: { ...keys, ...(await user.upload(sealed)) } }
    },
    download: async ({ file: { url, key, iv, hashes } }) => {
      const sealed = await user.download({ url })
      if (sha256(sealed) !== hashes.sha256) throw new Error("The file does not have its hash")
      return createDecipheriv("aes-256-ctr", Buffer.from(key.k, "base64url"), Buffer.from(iv, "base64")).update(sealed)
    },
    /** Says something under a new key, and keeps that key back until the returned function is called. */
    sayWithoutKey: async (room: string, body: string) => {
      await crypto.forceDiscardSession(room)
      const keys = (held = [])
      const id = await send(room, { msgtype: "m.text", body })
      held = undefined
      await crypto.forceDiscardSession(room)
      return { id, sendKey: () => Promise.all(keys.map((release) => release())) }
    },
    /** Puts the account's identity away under a new recovery key, as Element's set-up does. */
    makeRecoveryKey: async () => {
      const made = await crypto.createRecoveryKeyFromPassphrase()
      storageKey = made.privateKey
      await crypto.bootstrapSecretStorage({ createSecretStorageKey: async () => made })
      return made.encodedPrivateKey!
    },
    stop: () => client.stopClient()
  }
}
