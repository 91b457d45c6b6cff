import { createPrivateKey, type KeyObject } from "node:crypto"
import * as Option from "effect/Option"
import * as Redacted from "effect/Redacted"
import * as Schema from "effect/Schema"
import { BaseUrl, PlatformId, parseJson, readAs, Secret, withDefault } from "../../../channel-message.js"

export const GoogleChatSettings = Schema.Struct({
  /** The text of a service account's JSON key. */
  credentials: Secret,
  /** The audience of Google's tokens, if the app is set to "Project Number". It also names an add-on's identity. */
  projectNumber: Schema.optional(PlatformId),
  /** The audience of Google's tokens, if the app is set to "HTTP endpoint URL" or is an add-on. */
  endpointUrl: Schema.optional(BaseUrl),
  apiRoot: withDefault(BaseUrl, "https://chat.googleapis.com"),
  tokenUrl: withDefault(BaseUrl, "https://oauth2.googleapis.com/token"),
  keysRoot: withDefault(BaseUrl, "https://www.googleapis.com")
})
export type GoogleChatSettings = typeof GoogleChatSettings.Type

export interface ServiceAccount {
  readonly email: string
  readonly key: KeyObject
}

const readKeyFile = readAs(Schema.Struct({ client_email: Schema.String, private_key: Schema.String }))
const readKey = Option.liftThrowable(createPrivateKey)

/** Undefined if `credentials` is not a service account's key. */
export const serviceAccountOf = (credentials: string): ServiceAccount | undefined => {
  const file = readKeyFile(parseJson(credentials))
  const key = file && Option.getOrUndefined(readKey(file.private_key))
  return file && key?.asymmetricKeyType === "rsa" ? { email: file.client_email, key } : undefined
}

/** The private key, line by line, so that it is found however its line breaks are written. */
export const keyLinesOf = ({ credentials }: GoogleChatSettings): ReadonlyArray<string> =>
  readKeyFile(parseJson(Redacted.value(credentials)))?.private_key.match(/[\w+/=]{16,}/g) ?? []
