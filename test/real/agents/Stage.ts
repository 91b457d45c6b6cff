/** The built command between a fake Bot API and one real agent, whose model does what each message scripts. */
import { Effect, Exit, Scope } from "effect"
import { until } from "../../support/FakeServer.js"
import type { Model, ModelReply, ModelRequest } from "../../support/ModelMock.js"
import { operator } from "../../support/Operator.js"
import { type AgentName, realAgent, realAgents } from "../../support/RealAgents.js"
import type { ChatMessage } from "../../support/TelegramChats.js"

/** What the model does at one request. Text is its last word, and a function may look at the request first. */
type Step = string | ModelReply | ((request: ModelRequest) => string | ModelReply)

/** Each message ends in a number, by which the model finds its script. It takes one step for each tool result since. */
const scriptedModel = () => {
  const scripts: Array<ReadonlyArray<Step>> = []
  const numberIn = (text: string) => [...text.matchAll(/\(message (\d+)\)/g)].at(-1)?.[1]
  const model: Model = (request) => {
    const { messages } = request
    const at = messages.findLastIndex(({ role, text }) => role === "user" && numberIn(text))
    const results = messages.slice(at).filter(({ role }) => role === "tool")
    const step = scripts[Number(numberIn(messages[at]?.text ?? ""))]?.[results.length] ?? "Nothing more."
    const reply = typeof step === "function" ? step({ ...request, last: results.at(-1) ?? request.last }) : step
    return typeof reply === "string" ? { text: reply } : reply
  }
  return { model, numbered: (text: string, steps) => `${text} (message ${scripts.push(steps) - 1})` }
}

export const room = -100123
const operatorId = 42

export const startStage = async (name: AgentName) => {
  const scope = Effect.runSync(Scope.make())
  const onEnd = (end) => Effect.runSync(Scope.addFinalizer(scope, Effect.promise(end)))
  const { model, numbered } = scriptedModel()
  const { agent, requests } = await Effect.runPromise(Scope.extend(realAgent(name, model), scope))
  const groups = { [room]: { requireMention: false } }
  const settings = { senderPolicy: "open", operators: [operatorId], groups, instructions: "Be brief." }
  const site = await operator({ agent }, settings, onEnd)
  const { telegram } = site
  let gateway = await site.running()
  onEnd(() => gateway.kill("SIGTERM"))
  let chats = 0

  const sees = <A>(check: () => A) =>
    until(check, 60_000).catch(() => {
      throw new Error(`The chats have ${JSON.stringify(telegram.texts().slice(-5))}\n${gateway.output.stderr}`)
    })

  /** A new person's chat, and so a new session. That person may not approve, so the operator is asked in private. */
  const chat = (chatId = 100 + chats++) => {
    /** The requests for approval that the operator has granted. */
    const approved: Array<string> = []
    const seen = new Set<number>()
    /** How the operator says yes. */
    const operator = { approve: (question: ChatMessage) => void telegram.press(question, "Approve") }
    const say = (text: string, file?: { name: string; mimeType: string; bytes: Uint8Array }) => {
      const document = file && { ...telegram.keep(file.bytes), file_name: file.name, mime_type: file.mimeType }
      telegram.say({ chatId, text, extra: document && { text: undefined, caption: text, document } })
    }
    /** Approves whatever is asked until the last message matches, and gives what else is new in the chat. */
    const replies = async (last: RegExp, before = telegram.visible(chatId).length) => {
      const news = () => telegram.visible(chatId).slice(before)
      await sees(() => {
        for (const question of telegram.visible(operatorId)) {
          if (!question.buttons || !question.text.includes(`(${chatId})`) || seen.has(question.id)) continue
          seen.add(question.id)
          approved.push(question.text)
          operator.approve(question)
        }
        return news().some(({ text, file }) => last.test(file?.name ?? text))
      })
      return news().filter(({ text }) => !text.startsWith("The agent asks to:"))
    }
    /** Sends a message whose script ends by saying "Done", and gives the texts that came of it. */
    const ask = async (text: string, ...steps: Array<Step>) => {
      say(numbered(text, steps))
      return (await replies(/Done/)).map(({ text }) => text)
    }
    /** Sends a command, and gives its reply. */
    const command = async (text: string) => {
      say(text)
      return (await replies(/./)).map(({ text }) => text).join("\n")
    }
    return { chatId, approved, operator, say, replies, ask, command }
  }

  /** Restarts the gateway, and so the agent, with these of the agent's and the channel's settings changed. */
  const restart = async (changes: object = {}, ofChannel: object = {}) => {
    await gateway.kill("SIGTERM")
    const channels = { ops: { ...site.config.channels.ops, ...ofChannel } }
    site.configure({ ...site.config, channels, agent: { ...agent, ...changes } })
    gateway = await site.running()
  }

  /** Ends the gateway, unless something else does, and starts the next. */
  const nextGateway = async (signal?: NodeJS.Signals) => {
    await (signal ? gateway.kill(signal) : gateway.ended)
    gateway = await site.running()
  }

  const stop = () => Effect.runPromise(Scope.close(scope, Exit.void))
  const log = () => gateway.output.stderr
  return {
    log,
    tools: realAgents[name],
    agent,
    requests,
    site,
    chat,
    numbered,
    sees,
    restart,
    nextGateway,
    pid: () => gateway.child.pid,
    stop
  }
}

export type Stage = Awaited<ReturnType<typeof startStage>>
