/** Signs and checks RS256 tokens with `node:crypto` alone, so that no fake shares code with the verifier under test. */
import { generateKeyPairSync, type KeyObject, sign, verify } from "node:crypto"

const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString("base64url")

export class SigningKey {
  readonly privateKey: KeyObject
  readonly publicKey: KeyObject

  constructor(readonly kid: string) {
    const pair = generateKeyPairSync("rsa", { modulusLength: 2048 })
    this.privateKey = pair.privateKey
    this.publicKey = pair.publicKey
  }

  get jwk() {
    return { ...this.publicKey.export({ format: "jwk" }), kid: this.kid, use: "sig" }
  }

  /** A token that is good for an hour, unless `claims` say otherwise. */
  sign(claims: object, header: object = {}) {
    const iat = Math.floor(Date.now() / 1000)
    const head = encode({ alg: "RS256", typ: "JWT", kid: this.kid, ...header })
    const signed = `${head}.${encode({ iat, exp: iat + 3600, ...claims })}`
    return `${signed}.${sign("sha256", Buffer.from(signed), this.privateKey).toString("base64url")}`
  }

  /** The claims of a token that this key signed. */
  read(token: string): Record<string, unknown> | undefined {
    const [head, body = "", signature = ""] = token.split(".")
    const isOurs = verify("sha256", Buffer.from(`${head}.${body}`), this.publicKey, Buffer.from(signature, "base64url"))
    return isOurs ? JSON.parse(Buffer.from(body, "base64url").toString()) : undefined
  }
}

/** Keys are slow to make, so every fake shares these two. */
export const firstKey = new SigningKey("first")
export const secondKey = new SigningKey("second")
