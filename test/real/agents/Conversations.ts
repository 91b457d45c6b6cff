/** What a real agent does with its conversation, and with messages that come while it has a prompt. */
import { existsSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect } from "vitest"
import type { Scenario } from "./Scenarios.js"

const conversation = ({ messages }) => messages.map(({ text }) => text).join("\n")

const noSteering = "it has no way to take one, so the message waits"

export const conversations: ReadonlyArray<Scenario> = [
  {
    title: "`read_history` and `set_reaction`",
    run: async ({ chat, tools, site }) => {
      const { chatId, ask } = chat()
      const call = (name, input) => tools.mcp("postrider", name, input).map((tool) => ({ tool }))
      await ask("The word is medlar", "Done.")
      const found = ({ last }) => `Done: ${/The word is \w+/.exec(last.text)?.[0]}, ${last.text.includes("yours")}`
      const history = call("read_history", { purpose: "Find the word" })
      expect(await ask("What did I say?", ...history, found)).toEqual(["Done: The word is medlar, true"])
      await ask("Like it", ...call("set_reaction", { emoji: "👍", message_id: "1" }), "Done.")
      expect(site.telegram.chats.open(chatId).messages.get(1)?.reaction).toBe("👍")
    }
  },
  {
    title: "A forward just after its comment, as one turn",
    run: async ({ chat, numbered, sees, site }) => {
      const { chatId, say, ask, replies } = chat()
      await ask("The word is quince", "Done.")
      const answer = (request) => {
        const said = conversation(request)
        if (!said.includes("> Figs are ripe")) return { text: "", hang: true }
        return said.includes("quince") && !said.includes("session was lost") ? "Done." : "Done, in a new session."
      }
      say(numbered("Is that so?", [answer]))
      await sees(() => site.telegram.pending.length === 0)
      const forward_origin = { type: "hidden_user", date: 1, sender_user_name: "Bob" }
      site.telegram.say({ chatId, text: "Figs are ripe", extra: { forward_origin } })
      expect((await replies(/Done/)).map(({ text }) => text)).toEqual(["Done."])
    }
  },
  {
    title: "A message to the running turn, with `dispatchMode: inject`",
    except: { opencode: noSteering, qwen: noSteering, gemini: noSteering },
    run: async ({ chat, tools, agent, sees, site, restart }) => {
      await restart({}, { dispatchMode: "inject" })
      const { say, ask } = chat()
      const tool = tools.shell("touch begun; until [ -f go ]; do sleep 0.1; done")
      const answer = ask("Bake", { tool }, (request) => `Done: ${/with \w+ instead/.exec(conversation(request))?.[0]}`)
      await sees(() => existsSync(join(agent.cwd, "begun")))
      say("Make it with plums instead")
      await sees(async () => (await site.json("inbox", "list", "--status", "running")).length === 2)
      writeFileSync(join(agent.cwd, "go"), "")
      expect(await answer).toEqual(["Done: with plums instead"])
      expect(await site.json("inbox", "list", "--status", "pending")).toEqual([])
      await restart()
    }
  }
]
