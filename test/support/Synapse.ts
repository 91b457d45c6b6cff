import { randomBytes } from "node:crypto"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { daemons, freePort } from "./Daemon.js"

const python = fileURLToPath(new URL("../../.cache/programs/synapse/python", import.meta.url))
const unlimited = { per_second: 10_000, burst_count: 10_000 }

/** A real Synapse on loopback, with open registration and no rate limits. `.ci/install-synapse` provides it. */
export const startSynapse = async (overrides: object = {}) => {
  const { dir, start, stop } = daemons("synapse")
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const config = {
    server_name: "localhost",
    report_stats: false,
    signing_key: `ed25519 a_test ${randomBytes(32).toString("base64").replace(/=+$/, "")}`,
    media_store_path: join(dir, "media"),
    database: { name: "sqlite3", args: { database: ":memory:" } },
    listeners: [{ port, type: "http", bind_addresses: ["127.0.0.1"], resources: [{ names: ["client", "media"] }] }],
    log_config: join(dir, "log.yaml"),
    trusted_key_servers: [],
    federation_domain_whitelist: [],
    send_federation: false,
    presence: { enabled: false },
    enable_registration: true,
    enable_registration_without_verification: true,
    macaroon_secret_key: "test-only",
    bcrypt_rounds: 4,
    rc_message: unlimited,
    rc_registration: unlimited,
    rc_room_creation: unlimited,
    rc_joins: { local: unlimited },
    rc_joins_per_room: unlimited,
    rc_invites: { per_room: unlimited, per_user: unlimited, per_issuer: unlimited },
    ...overrides
  }
  const log = {
    version: 1,
    handlers: { out: { class: "logging.StreamHandler" } },
    root: { level: "ERROR", handlers: ["out"] }
  }
  writeFileSync(join(dir, "log.yaml"), JSON.stringify(log))
  writeFileSync(join(dir, "homeserver.yaml"), JSON.stringify(config))
  await start(python, ["-m", "synapse.app.homeserver", "-c", "homeserver.yaml"], () =>
    fetch(`${url}/_matrix/client/versions`)
  )
  return { url, stop }
}
