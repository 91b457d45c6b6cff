import { describe, it } from "vitest"
import { discordFixture } from "../../layers/channels/discord/Fixture.js"
import { mattermostFixture } from "../../layers/channels/mattermost/Fixture.js"
import { slackFixture } from "../../layers/channels/slack/Fixture.js"
import { crashRun } from "../../support/CrashRun.js"

describe.concurrent("each answer is visible exactly once when responses are lost and the process is killed", () => {
  it("Slack, in Socket Mode", () =>
    crashRun({
      fixture: () => slackFixture(),
      channel: ({ fake }) => ({ type: "slack", ...fake.settings }),
      posts: /chat\.(postMessage|startStream)/,
      isListening: ({ fake }) => fake.sockets.size > 0
    }))

  it("Slack, by the Events API, in a thread", () =>
    crashRun({
      fixture: (gateway) => slackFixture(gateway.webhook),
      channel: ({ fake }) => ({ type: "slack", ...fake.settings }),
      posts: /chat\.(postMessage|startStream)/,
      chat: "thread"
    }))

  it("Mattermost", () =>
    crashRun({
      fixture: mattermostFixture,
      channel: ({ fake }) => ({ type: "mattermost", ...fake.settings }),
      posts: /v4\/posts$/,
      isListening: ({ fake }) => fake.sockets.size > 0
    }))

  it("Discord", () =>
    crashRun({
      fixture: discordFixture,
      channel: ({ fake }) => ({ type: "discord", ...fake.settings }),
      posts: ({ method, path }) => method === "POST" && path.endsWith("/messages"),
      isListening: ({ fake }) => fake.sessions.size > 0
    }))
})
