import { describe, it } from "vitest"
import { feishuFixture } from "../../layers/channels/feishu/Fixture.js"
import { crashRun } from "../../support/CrashRun.js"

describe.each([
  ["socket", "direct"],
  ["webhook", "thread"]
] as const)("Feishu, by %s (%s)", (transport, chat) => {
  it("each answer is visible exactly once when responses are lost and the process is killed", () =>
    crashRun({
      fixture: feishuFixture(transport),
      channel: ({ fake }) => ({ type: "feishu", ...fake.settings }),
      posts: ({ method, path }) => method === "POST" && path.includes("/im/v1/messages"),
      isListening: ({ fake }) => transport === "webhook" || fake.pings > 0,
      chat
    }))
})
