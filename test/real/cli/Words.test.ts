/** The gateway's words and commands, as a config sets them, through the built command. */
import { expect, it } from "vitest"
import { scriptedAgent } from "../../support/AgentTurns.js"
import { until } from "../../support/FakeServer.js"
import { operator } from "../../support/Operator.js"

it("a channel's words go before the config's, its commands can be off, and a reload changes both", async () => {
  const words = {
    cleared: "Gelöscht.",
    nothingToCancel: "Nichts läuft.",
    aboutClear: "neue Sitzung",
    cutOff: "(Gekürzt.)"
  }
  const agent = { type: "acp", ...scriptedAgent({ script: ["Antwort", { stopReason: "max_tokens" }] }), keepFor: "0s" }
  const site = await operator({ agent, words }, { words: { cleared: "Weg damit." }, commands: ["clear", "cancel"] })
  const { telegram, config } = site
  await site.running()
  const reply = async (text: string) => {
    const before = telegram.texts(42).length
    telegram.say({ chatId: 42, text })
    return until(() => telegram.texts(42)[before])
  }
  expect([await reply("/new"), await reply("/cancel")]).toEqual(["Weg damit.", "Nichts läuft."])
  expect(await reply("/who")).toBe("Antwort\n\n(Gekürzt.)")
  await until(() => telegram.commands.length > 0)
  expect(telegram.commands.slice(0, 2)).toMatchObject([{ command: "cancel" }, { description: "Neue Sitzung" }])

  const ops = { ...config.channels.ops, commands: undefined }
  site.configure({ ...config, words: { who: "Ich bin {name}." }, channels: { ops } })
  expect((await site.run(["reload"])).stdout).toContain("channels.ops")
  expect(await reply("/who")).toMatch(/^Ich bin ops\./)
})
