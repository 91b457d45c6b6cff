import type { ConformanceFixture } from "postrider/testing"
import { startFakePigeon } from "./FakePigeon.js"
import pigeon from "./Pigeon.js"

export const fixture: ConformanceFixture = async () => {
  const { url, account, notes, post, close } = await startFakePigeon()
  const { token } = account
  return {
    channel: (settings) => pigeon({ url, token, ...settings }),
    userId: "ann",
    chats: { direct: { kind: "direct", id: "ann" } },
    replays: true,
    say: async (_chat, { text }) => post("ann", text),
    visible: async () => notes.filter(({ from }) => from === "bot"),
    refusals: {
      not_found: async () => ({ kind: "direct", id: "nobody" }),
      auth: async () => {
        account.token = "pigeon-token-2"
      },
      rate_limit: async () => {
        account.isThrottled = true
      }
    },
    close
  }
}
