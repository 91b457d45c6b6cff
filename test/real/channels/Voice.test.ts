/** Voice messages through the built command, with one body for four platforms. */
import { expect, it, onTestFailed, onTestFinished } from "vitest"
import { scriptedAgent } from "../../support/AgentTurns.js"
import { deployment } from "../../support/Command.js"
import { fakeTranscriber, transcriberKey } from "../../support/FakeTranscriber.js"
import { listening, patiently, platforms } from "./FourPlatforms.js"

it.each(Object.keys(platforms))("on %s", async (name) => {
  const platform = await platforms[name]!()
  const server = await fakeTranscriber().start()
  onTestFinished(() => Promise.all([platform.close(), server.stop()]))
  const site = deployment()
  const shown = async () => (await platform.visible(platform.chats.direct)).map(({ text }) => text)

  // The agent takes no audio, and answers with all that it was sent.
  const config = {
    agent: { type: "acp", ...scriptedAgent({ script: [{ report: true }] }), keepFor: "0s" },
    channels: { chat: { ...platform.settings, allowedUsers: [platform.userId], pacing: false, streaming: "off" } }
  }
  site.configure(config)
  const gateway = await listening(site)
  onTestFailed(() => console.error(gateway.output.stderr))

  /** What the chat is shown when the person speaks, once the gateway has been given this transcriber. */
  const answerWith = async (transcriber?: object) => {
    site.configure({ ...config, transcriber })
    expect((await gateway.call("/api/reload", {})).body.changed).toEqual(transcriber ? ["transcriber"] : [])
    const before = (await shown()).length
    await platform.speak(Buffer.from("Book a table"))
    await expect.poll(async () => (await shown()).length, patiently).toBeGreaterThan(before)
    return (await shown()).slice(before).join("\n")
  }

  expect(await answerWith()).toBe("I cannot listen to voice messages. Please write instead.")
  const words = /The voice message says: \W+Book a table/
  expect(await answerWith({ type: "openai", url: `${server.url}/v1`, apiKey: transcriberKey })).toMatch(words)
  expect(await answerWith({ type: "command", command: "cat {file}" })).toMatch(words)
})
