import { describe, it } from "vitest"
import { googleChatFixture } from "../../layers/channels/google-chat/Fixture.js"
import { crashRun } from "../../support/CrashRun.js"

describe.concurrent("each answer is visible exactly once when responses are lost and the process is killed", () => {
  for (const chat of ["direct", "thread"] as const) {
    it(chat === "direct" ? "Google Chat" : "Google Chat, as an add-on, in a thread", () =>
      crashRun({
        fixture: googleChatFixture(chat === "thread"),
        channel: ({ fake }) => ({ type: "google-chat", ...fake.settings() }),
        posts: ({ method, path }) => method === "POST" && path.endsWith("/messages"),
        chat
      })
    )
  }
})
