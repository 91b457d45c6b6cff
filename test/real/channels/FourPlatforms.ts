/** The built command on the fakes of Telegram, Slack and Discord, and on real Synapse, for tests that share one body. */
import type { ConformancePlatform } from "postrider/testing"
import { expect, onTestFinished } from "vitest"
import { discordFixture } from "../../layers/channels/discord/Fixture.js"
import { slackFixture } from "../../layers/channels/slack/Fixture.js"
import { telegramFixture } from "../../layers/channels/telegram/Fixture.js"
import { served } from "../../support/Served.js"
import { startSynapse } from "../../support/Synapse.js"
import { matrixFixture, matrixUsers } from "./MatrixFixture.js"

export interface Platform extends ConformancePlatform {
  /** Its entry in the config. */
  readonly settings: object
  /** The id of the person's message, given what `say` has just returned. */
  readonly idOf: (said: never, chat: { id: string }) => string
  /** The person sends a voice message in the direct chat. */
  readonly speak: (bytes: Uint8Array) => unknown
}

export const patiently = { timeout: 60_000, interval: 200 }

/** Starts a deployment's gateway, and waits until its first channel receives. */
export const listening = async (site: Parameters<typeof served>[0]) => {
  const gateway = await served(site)
  await expect
    .poll(async () => (await gateway.call("/api/status")).body.channels[0].status, patiently)
    .toBe("receiving")
  return gateway
}

const mimeType = "audio/ogg"

export const platforms: Record<string, () => Promise<Platform>> = {
  telegram: async () => {
    const { fake, ...platform } = await telegramFixture()({})
    const voice = (bytes) => ({ ...fake.keep(bytes), duration: 2, mime_type: mimeType })
    const speak = (bytes) => fake.say({ chatId: 7, extra: { voice: voice(bytes) } })
    const idOf = (_, { id }) => String(fake.chats.open(Number(id)).lastMessageId)
    return { ...platform, settings: { type: "telegram", ...fake.settings }, speak, idOf }
  },
  slack: async () => {
    const { fake, ...platform } = await slackFixture()
    const clip = (bytes) => ({
      name: "clip.ogg",
      mimetype: mimeType,
      subtype: "slack_audio",
      size: bytes.length,
      bytes
    })
    const speak = (bytes) =>
      fake.workspace.say({
        channel: "D1",
        text: "",
        subtype: "file_share",
        files: [fake.workspace.addFile(clip(bytes))]
      })
    return {
      ...platform,
      settings: { type: "slack", ...fake.settings, replyInThread: false },
      speak,
      idOf: ({ ts }) => ts
    }
  },
  discord: async () => {
    const { fake, ...platform } = await discordFixture()
    const speak = (bytes) =>
      fake.say("11", "", { files: [{ name: "voice-message.ogg", mimeType, bytes }], more: { flags: 1 << 13 } })
    return { ...platform, settings: { type: "discord", ...fake.settings }, speak, idOf: ({ id }) => id }
  },
  matrix: async () => {
    const { url, stop } = await startSynapse()
    onTestFinished(stop)
    const users = await matrixUsers(url)
    const platform = await matrixFixture(url, users)({})
    const speak = async (bytes) =>
      users.person.send(platform.chats.direct.id, {
        msgtype: "m.audio",
        body: "voice.ogg",
        info: { mimetype: mimeType, size: bytes.length },
        url: (await users.person.call("POST", "/media/v3/upload", bytes)).content_uri,
        "org.matrix.msc3245.voice": {}
      })
    return {
      ...platform,
      settings: { type: "matrix", homeserver: url, accessToken: users.bot.token },
      speak,
      idOf: String
    }
  }
}
