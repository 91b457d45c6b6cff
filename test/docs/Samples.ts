import { generateKeyPairSync } from "node:crypto"

const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 })

const shaped: Record<string, string> = {
  DATABASE_URL: "postgres://postrider@127.0.0.1/postrider",
  GOOGLE_CHAT_CREDENTIALS: JSON.stringify({
    client_email: "bot@example.org",
    private_key: privateKey.export({ type: "pkcs8", format: "pem" })
  }),
  GOOGLE_CHAT_PROJECT_NUMBER: "123456789012",
  NOSTR_PRIVATE_KEY: "1".repeat(64),
  TELEGRAM_TOKEN: `123456:${"a".repeat(35)}`,
  WHATSAPP_PHONE_NUMBER_ID: "123456789012",
  ZALO_COOKIE: "zpw_sek=made-up"
}

/** A made-up value, of the right shape, for every environment variable that a text may name. */
export const environmentFor = (text: string) =>
  Object.fromEntries(
    [...text.matchAll(/(?:\$\{?|env\.|Config\.\w+\(")([A-Z][A-Z\d_]+)/g)].map(([, name]) => [
      name!,
      shaped[name!] ?? "made-up-value-of-more-than-forty-characters"
    ])
  )
