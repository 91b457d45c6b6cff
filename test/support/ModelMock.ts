import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { text } from "node:stream/consumers"
import { Effect } from "effect"
import { type ModelMessage, type ModelTool, modelProtocols } from "./ModelProtocols.js"

export interface ModelRequest {
  /** The model that the agent asked for. */
  readonly model: string
  /** The whole conversation, with each message's content as text. */
  readonly messages: ReadonlyArray<ModelMessage>
  /** Its last message: the user's, or a tool's result. */
  readonly last: ModelMessage
  readonly tools: ReadonlyArray<string>
}

/** `hang` keeps the response open after `text`. `status` refuses the request, with `error` or else `text` as why. */
export interface ModelReply {
  readonly text?: string
  readonly tool?: ModelTool
  readonly hang?: boolean
  readonly status?: number
  readonly error?: object
}

export type Model = (request: ModelRequest) => ModelReply

/** The only key that the model accepts. */
export const modelKey = "sk-mock-not-a-real-key"

const toolNames = (tool) => tool.functionDeclarations?.map(({ name }) => name) ?? tool.function?.name ?? tool.name ?? []

/**
 * Agents also ask for titles and summaries, for which they offer no tools. Qwen Code asks for memories and suggestions
 * with its tools, at some time after a turn.
 */
const isChore = ({ messages, last, tools }: ModelRequest) =>
  tools.length === 0 || /memory extraction|ONLY the suggestion/.test(messages[0]!.text + last.text)

/** Where an agent gives a template for the summary, a model keeps to it. */
const chore = (messages: ReadonlyArray<ModelMessage>): ModelReply => ({
  text: /<template>\n(.*?)<\/template>/s.exec(messages.map(({ text }) => text).join("\n"))?.[1] ?? "A title"
})

const serve = async (incoming: IncomingMessage, response: ServerResponse, id: string, model: Model) => {
  const { url = "", method, headers } = incoming
  const sendJson = (status: number, body: object) =>
    void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body))
  // With this status Codex gives up its WebSocket at once, and posts instead.
  if (headers.upgrade) return sendJson(426, {})
  if (/count_?tokens/i.test(url)) return sendJson(200, { input_tokens: 1, totalTokens: 1 })
  const protocol = modelProtocols.find(({ path }) => path.test(url))
  if (method !== "POST" || protocol === undefined) return sendJson(404, {})
  const key = headers["x-api-key"] ?? headers["x-goog-api-key"] ?? headers.authorization?.replace("Bearer ", "")
  if (key !== modelKey) return sendJson(401, { error: { message: "Incorrect API key provided" } })

  const body = JSON.parse(await text(incoming))
  if (!body.stream && !url.includes("stream")) return sendJson(200, protocol.whole)
  const messages = protocol.messages(body)
  const tools = (body.tools ?? []).flatMap(toolNames)
  const named = body.model ?? /models\/([^:]+)/.exec(url)?.[1]
  const request = { model: named, messages, last: messages.at(-1)!, tools }
  const reply = isChore(request) ? chore(messages) : model(request)
  if (reply.status) return sendJson(reply.status, { type: "error", error: reply.error ?? { message: reply.text } })

  const [start, end] = protocol.stream(id, reply.text?.match(/.{1,5}/gsu) ?? [], reply.tool)
  response.writeHead(200, { "content-type": "text/event-stream" })
  for (const event of reply.hang ? start : [...start, ...end]) {
    const name = event.type ? `event: ${event.type}\n` : ""
    response.write(`${name}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`)
  }
  if (!reply.hang) response.end()
}

/** A scripted model on loopback, in all four protocols. An agent's chores skip `model`, and are not in `requests`. */
export const startModelMock = (model: Model) =>
  Effect.acquireRelease(
    Effect.promise(async () => {
      const requests: Array<ModelRequest> = []
      let calls = 0
      const server = createServer((incoming, response) => {
        const recorded: Model = (request) => (requests.push(request), model(request))
        serve(incoming, response, `call_${++calls}`, recorded).catch((error) => response.destroy(error))
      })
      await once(server.listen(0, "127.0.0.1"), "listening")
      return { server, requests, port: (server.address() as AddressInfo).port }
    }),
    ({ server }) => Effect.sync(() => server.close().closeAllConnections())
  )
