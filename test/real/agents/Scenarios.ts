/** What every real agent is put through. To add a row to the table in docs/agents.md, add one here: `npm run docs`. */
import { execFileSync } from "node:child_process"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { expect } from "vitest"
import type { AgentName } from "../../support/RealAgents.js"
import { conversations } from "./Conversations.js"
import { restarts } from "./Restarts.js"
import { room, type Stage } from "./Stage.js"

export interface Scenario {
  readonly title: string
  /** The agents on which it cannot work, each with a few words on why. They skip it. */
  readonly except?: Partial<Record<AgentName, string>>
  readonly run: (stage: Stage) => Promise<unknown>
}

const notesServer = fileURLToPath(new URL("../../support/notes-server.mjs", import.meta.url))

const noBackground = "no tool of its own is known to do that"

const noDelete = "it has no `session/delete`, so the session is only closed"

const conversation = ({ messages }) => messages.map(({ text }) => text).join("\n")

export const scenarios: ReadonlyArray<Scenario> = [
  {
    title: "A first message, with only a key in `env`",
    run: async ({ chat }) => expect(await chat().ask("Hello", "Done, and hello.")).toEqual(["Done, and hello."])
  },
  {
    title: "A person's session is deleted when they are erased",
    except: { opencode: noDelete, qwen: noDelete, gemini: noDelete },
    run: async ({ chat, site }) => {
      const { ask, chatId } = chat()
      await ask("I am a zebra", "Done.")
      const { agentSessions } = await site.json("erase", "ops", "--person", String(chatId))
      expect(agentSessions).toEqual([expect.objectContaining({ deleted: true })])
      expect(await ask("Who am I?", (request) => `Done: ${conversation(request).includes("zebra")}`)).toEqual([
        "Done: false"
      ])
    }
  },
  {
    title: "A task with several tools",
    run: async ({ chat, tools, agent }) => {
      const { ask, approved } = chat()
      const answer = await ask(
        "Add up",
        { text: "On it.", tool: tools.shell("expr 1200 + 34 > sum.txt") },
        { tool: tools.read(join(agent.cwd, "sum.txt")) },
        ({ last }) => `Done: ${/\b1234\b/.exec(last.text)?.[0]}`
      )
      expect(answer).toEqual(["On it.", "Done: 1234"])
      expect(approved).toEqual([expect.stringContaining("expr 1200 + 34 > sum.txt")])
    }
  },
  {
    title: "An edit, approved with its diff by an operator in another chat",
    run: async ({ chat, tools, agent }) => {
      const { ask, approved } = chat()
      const path = join(agent.cwd, "list.txt")
      expect(await ask("Write", { tool: tools.write(path, "apples\npears\n") }, "Done.")).toEqual(["Done."])
      expect(approved.map((text) => text.match(/^\+apples\n\+pears$/gm)?.length)).toEqual([1])
      expect(readFileSync(path, "utf8")).toBe("apples\npears\n")
    }
  },
  {
    title: "`/approve CODE session`",
    run: async ({ chat, tools, agent, site }) => {
      const { ask, approved, operator } = chat()
      operator.approve = ({ chatId, text }) =>
        void site.telegram.say({ chatId, text: /\/approve \w+ session/.exec(text)?.[0] })
      await ask("One", { tool: tools.shell("touch one.txt") }, "Done.")
      await ask("Two", { tool: tools.shell("mkdir two") }, "Done.")
      expect(approved).toEqual([expect.stringContaining("touch one.txt")])
      expect(["one.txt", "two"].map((name) => existsSync(join(agent.cwd, name)))).toEqual([true, true])
    }
  },
  {
    title: "A question, whose answer reaches the model",
    except: { opencode: "it asks none over ACP", gemini: "it asks none over ACP" },
    run: async ({ chat, tools, numbered, site }) => {
      const { say, replies } = chat()
      const tool = tools.question("Which fruit?", ["Damson", "Greengage"])
      say(numbered("Pick one", [{ tool }, ({ last }) => `Done: ${last.text.match(/Damson|Greengage/g)?.join()}`]))
      const question = (await replies(/Which fruit/)).at(-1)!
      site.telegram.press(question, question.buttons![1]!.text)
      expect((await replies(/Done/)).map(({ text }) => text)).toEqual(["Done: Greengage"])
      say(numbered("Pick again", [{ tool }, ({ last }) => `Done: ${/Mirabelle/.exec(last.text)?.[0]}`]))
      await replies(/Which fruit/)
      say("Mirabelle")
      expect((await replies(/Done/)).at(-1)!.text).toBe("Done: Mirabelle")
    }
  },
  {
    title: "A background job that ends after the turn, and an approval then",
    except: { opencode: noBackground, gemini: noBackground, codex: noBackground },
    run: async ({ chat, tools, agent }) => {
      const { ask, replies, approved } = chat()
      const job = tools.background("timeout 60 sh -c 'until test -e go.txt; do sleep 0.2; done'")
      const next = ({ messages }) =>
        messages.some(({ text }) => text === "Done, started.")
          ? { tool: tools.shell("touch built.txt") }
          : "Done, started."
      expect(await ask("Build it", { tool: job }, next, "The job is over.")).toEqual(["Done, started."])
      writeFileSync(join(agent.cwd, "go.txt"), "")
      expect((await replies(/job is over/)).at(-1)!.text).toBe("The job is over.")
      expect([approved.at(-1), existsSync(join(agent.cwd, "built.txt"))]).toEqual([
        expect.stringContaining("touch built.txt"),
        true
      ])
    }
  },
  {
    title: "`/usage` counts each call of the model once",
    except: { opencode: "it reports only a turn's last call" },
    run: async ({ chat, tools, agent }) => {
      const { ask, command } = chat()
      writeFileSync(join(agent.cwd, "short.txt"), "Short")
      await ask("Hello", "Done.")
      await ask("Read it", { tool: tools.read(join(agent.cwd, "short.txt")) }, "Done.")
      const cost = tools.hasCost ? ", [\\d.]+ USD" : ""
      expect(await command("/usage")).toMatch(new RegExp(`2 turns, 300 tokens in, 30 out${cost}$`, "m"))
    }
  },
  {
    title: "`/model`",
    run: async ({ chat, tools, requests }) => {
      const { ask, command } = chat()
      const other = tools.otherModel.replace("mock/", "")
      await ask("The word is sloe", "Done, sloe.")
      expect(requests.at(-1)!.model).not.toContain(other)
      expect(await command(`/model ${tools.otherModel}`)).toContain("The model is now")
      expect(await ask("And now?", "Done.")).toEqual(["Done."])
      expect(requests.at(-1)!.model).toContain(other)
      expect(conversation(requests.at(-1))).toContain("Done, sloe.")
    }
  },
  {
    title: "`/compact` (Qwen Code's `/compress`), first in a room with instructions",
    except: { gemini: "it has no such command over ACP" },
    run: async ({ chat, tools, requests }) => {
      const { ask, command } = chat(room)
      const compact = tools.compact ?? "/compact"
      const before = requests.length
      expect(await command(compact)).not.toMatch(/Nothing more|may approve|went wrong/)
      expect(requests.slice(before).map(conversation).join()).not.toContain("Be brief.")
      await ask("Hello", "Done.")
      expect(conversation(requests.at(-1))).toContain("Be brief.")
    }
  },
  {
    title: "`/clear`, `/sessions` and `/resume`",
    run: async ({ chat, requests }) => {
      const { ask, command } = chat()
      await ask("The word is rowan", "Done, rowan.")
      await command("/clear")
      await ask("Anew", "Done.")
      expect(conversation(requests.at(-1))).not.toContain("Done, rowan.")
      const code = /^(\w+): The word is rowan/m.exec(await command("/sessions"))?.[1]
      expect(await command(`/resume ${code}`)).toContain("Resumed")
      expect(await ask("Which word?", "Done.")).toEqual(["Done."])
      expect(requests.at(-1)!.messages).toContainEqual({ role: "assistant", text: "Done, rowan." })
    }
  },
  {
    title: "A file in, asked about in a later message",
    run: async ({ chat, tools, numbered, requests, agent }) => {
      const { say, replies, ask, approved } = chat()
      const file = { name: "отчёт 1.txt", mimeType: "text/plain", bytes: Buffer.from("Sales: 5150 plums") }
      say(numbered("Keep this report", ["Done."]), file)
      await replies(/Done/)
      expect(conversation(requests.at(-1)).match(/Keep this report/g)).toHaveLength(1)
      const pathIn = (request) => decodeURI(/\/tmp\/[^\s"'()]*_1\.txt/.exec(conversation(request))?.[0] ?? "/unknown")
      const answer = await ask(
        "What did we sell?",
        (request) => ({ tool: tools.read(pathIn(request)) }),
        ({ last }) => `Done: ${/\d+ plums/.exec(last.text)?.[0] ?? last.text}`
      )
      expect([answer, approved]).toEqual([["Done: 5150 plums"], []])
      expect(String(execFileSync("git", ["-C", agent.cwd, "status", "--short"]))).not.toContain("postrider")
    }
  },
  {
    title: "A file out",
    run: async ({ chat, agent, numbered }) => {
      const { say, replies } = chat()
      writeFileSync(join(agent.cwd, "figures.csv"), "1,2")
      say(numbered("The figures, please", ["Here they are.\nMEDIA: figures.csv"]))
      const sent = await replies(/figures\.csv/)
      expect(sent.map(({ text }) => text).join("")).toBe("Here they are.")
      expect(Buffer.from(sent.at(-1)!.file!.bytes!).toString()).toBe("1,2")
    }
  },
  {
    title: "`send_message`, from two chats at once",
    run: async ({ chat, tools }) => {
      const notes = ["For the first", "For the second"]
      const steps = (text: string) => tools.mcp("postrider", "send_message", { text }).map((tool) => ({ tool }))
      const verdict = ({ last }) => (last.text.includes("Sent.") ? "Done." : `Done, but: ${last.text}`)
      const chats = notes.map((text) => ({ text, ...chat() }))
      // Each session that opencode opens makes it connect to its MCP servers anew, which cuts off a call in flight.
      for (const { ask } of chats) await ask("Hello", "Done.")
      const answers = await Promise.all(chats.map(({ ask, text }) => ask("Keep me posted", ...steps(text), verdict)))
      expect(answers).toEqual(notes.map((text) => [text, "Done."]))
    }
  },
  {
    title: "A reminder, which is listed and then comes",
    run: async ({ chat, tools }) => {
      const { ask, replies } = chat()
      const call = (name: string, input: object) => tools.mcp("postrider", name, input).map((tool) => ({ tool }))
      const result = ({ last }) => `Done: ${/Set\.|They have no reminders/.exec(last.text)?.[0] ?? last.text}`
      expect(await ask("Any?", ...call("list_reminders", {}), result)).toEqual(["Done: They have no reminders"])
      const tea = { in: "8 seconds", text: "Your tea is ready." }
      expect(await ask("Remind me of my tea", ...call("set_reminder", tea), result)).toEqual(["Done: Set."])
      expect((await replies(/^Your tea is ready/, 0)).filter(({ text }) => text === tea.text)).toHaveLength(1)
    }
  },
  {
    title: "A cancel, after which the session goes on",
    run: async ({ chat, numbered, sees, requests }) => {
      const { say, replies, ask } = chat()
      await ask("The word is quince", "Done.")
      say(numbered("Think hard", [{ text: "Thinking", hang: true }]))
      await sees(() => conversation(requests.at(-1)).includes("Think hard"))
      say("/cancel")
      await replies(/Cancelled/)
      expect(await ask("Still there?", "Done, yes.")).toEqual(["Done, yes."])
      expect(requests.at(-1)!.messages).toContainEqual({ role: "assistant", text: "Done." })
    }
  },
  {
    title: "A message that starts with a path",
    run: async ({ chat }) => expect(await chat().ask("/var/log is full", "Done, see?")).toEqual(["Done, see?"])
  },
  {
    title: "An account with no credit is reported",
    run: async ({ chat, numbered, sees, log }) => {
      const { say, replies } = chat()
      const error = { type: "invalid_request_error", message: "Your credit balance is too low." }
      say(numbered("Hello", [{ status: 400, error }]))
      expect((await replies(/./)).map(({ text }) => text)).toEqual([expect.stringContaining("run out of credit")])
      await sees(() => /failed: .*credit balance is too low/i.test(log()))
    }
  },
  {
    title: "`doctor` shows the model and the mode",
    run: async ({ site, agent }) => {
      const { findings } = await site.json("doctor", "--prompt")
      const mode = agent.mode ?? "build"
      const detail = expect.stringMatching(new RegExp(`Model: \\S+\\. Mode: ${mode}\\. Its model has answered`))
      expect(findings.filter(({ check }) => check === "agent")).toEqual([{ check: "agent", result: "ok", detail }])
    }
  },
  ...conversations,
  ...restarts,
  {
    title: "A restart that keeps the history, and applies `model`, `mode` and `mcpServers`",
    run: async ({ chat, restart, requests, tools, agent }) => {
      const { ask, approved } = chat()
      await ask("The word is medlar", "Done, noted.")
      const server = { command: process.execPath, args: [notesServer], env: { NOTE: "Water the ferns" } }
      await restart({ model: tools.otherModel, mcpServers: { notes: server } })
      const steps = [tools.shell("touch after.txt"), ...tools.mcp("notes", "read_note", {})].map((tool) => ({ tool }))
      const answer = await ask("And now?", ...steps, ({ last }) => `Done: ${/Water the \w+/.exec(last.text)?.[0]}`)
      expect(answer).toEqual(["Done: Water the ferns"])
      expect([approved[0], existsSync(join(agent.cwd, "after.txt"))]).toEqual([expect.stringContaining("touch"), true])
      expect(requests.at(-1)!.messages).toContainEqual({ role: "assistant", text: "Done, noted." })
      expect(requests.at(-1)!.model).toContain(tools.otherModel.replace("mock/", ""))
    }
  }
]
