/** `Authorization` headers that name a caller. They are signed, so none has to be remembered. */
import { createHmac, hash, randomBytes, timingSafeEqual } from "node:crypto"

/** A loopback port at which the gateway's own tools can be called, and the key that signs its callers' tokens. */
export interface ToolServer {
  readonly port: number
  readonly key: string
}

export const newKey = (): string => randomBytes(32).toString("hex")

export const tokenFor = (key: string, callerId: string): string =>
  `Bearer ${callerId}.${createHmac("sha256", key).update(callerId).digest("hex")}`

const digest = (text: string) => hash("sha256", text, "buffer")

/** Undefined for a header that was not made with this key. */
export const callerOf = (key: string, authorization: string): string | undefined => {
  const callerId = authorization.slice("Bearer ".length, authorization.lastIndexOf("."))
  return timingSafeEqual(digest(authorization), digest(tokenFor(key, callerId))) ? callerId : undefined
}
