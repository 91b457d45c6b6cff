/** Keeps a device's database among the channel's secrets, one entry for each record, for ever. */
import { hash, randomUUID } from "node:crypto"
import { deserialize, serialize } from "node:v8"
import * as Effect from "effect/Effect"
import { apiPath, ChannelError, type ChannelStore } from "../../../../channel-message.js"
import type { Contents, Layout, Row } from "./IndexedDb.js"

/** Whose keys these are. An access token belongs to one device. */
export interface Login {
  readonly userId: string
  readonly deviceId: string
}

export interface KeyStore {
  /** Undefined for a device that is new. */
  readonly contents: Contents | undefined
  /** Whether what is stored is still what was loaded and saved here. */
  readonly isCurrent: Effect.Effect<boolean, ChannelError>
  /** Commits the records that differ from the stored ones. It fails if another process has saved meanwhile. */
  readonly save: (layout: Layout, rows: ReadonlyArray<Row>) => Effect.Effect<void, ChannelError>
}

const prefixOf = ({ userId, deviceId }: Login) => apiPath`device/${userId}/${deviceId}/`

// IndexedDB holds whatever can be cloned, which is more than JSON can. Node keeps this format readable.
const encode = (value: unknown): string => serialize(value).toString("base64")
const decode = (text: string) => deserialize(Buffer.from(text, "base64"))

const digest = (text: string) => hash("sha256", text, "base64url")

/** A token that changes with each save. Undefined if the device has no stored keys. */
export const storedVersion = (secrets: ChannelStore, login: Login): Effect.Effect<string | undefined, ChannelError> =>
  secrets.get(`${prefixOf(login)}version`)

export const loadKeyStore: (secrets: ChannelStore, login: Login) => Effect.Effect<KeyStore, ChannelError> =
  Effect.fnUntraced(function* (secrets, login) {
    const prefix = prefixOf(login)
    const [versionKey, layoutKey, rowsKey] = [`${prefix}version`, `${prefix}layout`, `${prefix}row/`]
    // One read, so that the version and the records belong together.
    const entries = new Map(yield* secrets.list(prefix, 2 ** 31 - 1))
    const layout = entries.get(layoutKey)
    const rows = [...entries].flatMap(([key, text]): Array<Row> => (key.startsWith(rowsKey) ? [decode(text)] : []))
    const digests = new Map(Array.from(entries, ([key, text]) => [key, digest(text)]))
    let version = entries.get(versionKey)

    const save: KeyStore["save"] = Effect.fnUntraced(function* (layout, rows) {
      const changes = new Map<string, string | undefined>([[layoutKey, JSON.stringify(layout)]])
      // A record's key holds names that other users choose, of any length and with any character.
      for (const row of rows)
        changes.set(`${rowsKey}${row[0]}/${digest(row[1])}`, row[2] === undefined ? undefined : encode(row))
      for (const [key, text] of changes) if (digests.get(key) === (text && digest(text))) changes.delete(key)
      if (changes.size === 0) return

      const to = randomUUID()
      if (!(yield* secrets.setAll(changes, { key: versionKey, from: version, to }, Number.POSITIVE_INFINITY)))
        return yield* new ChannelError({ kind: "transient", message: "Another process has used the device's keys" })
      version = to
      for (const [key, text] of changes) {
        if (text === undefined) digests.delete(key)
        else digests.set(key, digest(text))
      }
    })

    return {
      contents: layout === undefined ? undefined : { layout: JSON.parse(layout), rows },
      isCurrent: Effect.map(storedVersion(secrets, login), (stored) => stored === version),
      save
    }
  })
